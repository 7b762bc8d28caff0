name: mcp-migrate
description: Checks an MCP server for protocol revision 2026-07-28, or opens a pull request that migrates it
branding:
  icon: fast-forward
  color: blue

inputs:
  mode:
    description: >-
      `check` fails while there is something to migrate. `pull-request` opens or updates the migration's pull request.
      `setup` puts `mcp-migrate` on the PATH for later steps.
    default: check
  paths:
    description: The files or folders to migrate, one on each line
    default: .
  base:
    description: The branch that the pull request targets. The default is the repository's default branch.
    default: ''
  branch:
    description: The branch to commit to. The default is mcp-migrate/2026-07-28.
    default: ''
  commit-message:
    description: Makes one commit with this message. With `{step}` in it, each step of the migration gets its own commit.
    default: ''
  title:
    description: The title of the pull request
    default: ''
  labels:
    description: Labels to add, separated by commas or line breaks
    default: ''
  reviewers:
    description: Users, or teams as org/team, to ask for a review, separated by commas or line breaks
    default: ''
  args:
    description: More flags, as in `--verify --ignore "old code"`. Quotes group words, but no shell expands them.
    default: ''
  token:
    description: The token for `pull-request`. It needs write access to contents and pull requests.
    default: ${{ github.token }}

outputs:
  verdict:
    description: no-server, up-to-date, ready, review or manual
    value: ${{ steps.migrate.outputs.verdict }}
  pull-request-state:
    description: The state of the pull request, such as opened, updated or left-alone
    value: ${{ steps.migrate.outputs.pull-request-state }}
  pull-request-url:
    description: The URL of the pull request, if there is one
    value: ${{ steps.migrate.outputs.pull-request-url }}

runs:
  using: composite
  steps:
    - name: Build mcp-migrate
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        if [ ! -f dist/programs/cli/action.js ]; then
          npm ci --ignore-scripts --include=dev --no-audit --no-fund
          npm run build
        fi

    - name: Put mcp-migrate on the PATH
      if: inputs.mode == 'setup'
      shell: bash
      run: |
        mkdir -p "$RUNNER_TEMP/mcp-migrate-bin"
        ln -sf "$GITHUB_ACTION_PATH/bin/mcp-migrate.js" "$RUNNER_TEMP/mcp-migrate-bin/mcp-migrate"
        echo "$RUNNER_TEMP/mcp-migrate-bin" >> "$GITHUB_PATH"

    - name: Run mcp-migrate
      id: migrate
      if: inputs.mode != 'setup'
      shell: bash
      env:
        MCP_MIGRATE_MODE: ${{ inputs.mode }}
        MCP_MIGRATE_PATHS: ${{ inputs.paths }}
        MCP_MIGRATE_BASE: ${{ inputs.base }}
        MCP_MIGRATE_BRANCH: ${{ inputs.branch }}
        MCP_MIGRATE_COMMIT_MESSAGE: ${{ inputs.commit-message }}
        MCP_MIGRATE_TITLE: ${{ inputs.title }}
        MCP_MIGRATE_LABELS: ${{ inputs.labels }}
        MCP_MIGRATE_REVIEWERS: ${{ inputs.reviewers }}
        MCP_MIGRATE_ARGS: ${{ inputs.args }}
        GITHUB_TOKEN: ${{ inputs.mode == 'pull-request' && inputs.token || '' }}
        GIT_AUTHOR_NAME: ${{ env.GIT_AUTHOR_NAME || 'github-actions[bot]' }}
        GIT_AUTHOR_EMAIL: ${{ env.GIT_AUTHOR_EMAIL || '41898282+github-actions[bot]@users.noreply.github.com' }}
      run: exec node "$GITHUB_ACTION_PATH/bin/action.js"
