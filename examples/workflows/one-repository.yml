# Checks each pull request, and keeps the migration's own pull request up to date.
# Replace OWNER with the account that holds your copy of mcp-migrate.
name: MCP migration

on:
  pull_request:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: OWNER/mcp-migrate@main
        with:
          paths: src

  pull-request:
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-latest
    concurrency: mcp-migrate
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
        with:
          # Otherwise git's config holds the token, and a package manager's plugin could read it.
          persist-credentials: false
      - uses: OWNER/mcp-migrate@main
        with:
          mode: pull-request
          paths: src
