# Takes the repositories in repositories.txt through four shards, and joins the results.
# Replace OWNER with the account that holds your copy of mcp-migrate.
# The secret FLEET_TOKEN has to reach those repositories, which a workflow's own token does not.
name: MCP migration of the fleet

on:
  workflow_dispatch:
    inputs:
      max-prs:
        description: The most pull requests for each shard to have opened. With 0, it is a dry run.
        type: number
        default: 0

permissions:
  contents: read

concurrency: mcp-migrate-fleet

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: OWNER/mcp-migrate@main
        with:
          mode: setup
      - name: Resume from the last run
        uses: actions/cache/restore@v4
        with:
          path: results
          key: mcp-migrate-${{ matrix.shard }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: mcp-migrate-${{ matrix.shard }}-
      - name: Migrate
        env:
          GITHUB_TOKEN: ${{ secrets.FLEET_TOKEN }}
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
          MAX_PRS: ${{ inputs.max-prs }}
        # `merge` gives the verdict on the repositories. This step fails only if the batch does not finish.
        run: |
          flags=(--out results --shard "$SHARD")
          if [ "$MAX_PRS" != 0 ]; then flags+=(--pr --max-prs "$MAX_PRS"); fi
          rm -f results/summary.json
          mcp-migrate batch repositories.txt "${flags[@]}" || test -f results/summary.json
      - if: always()
        uses: actions/cache/save@v4
        with:
          path: results
          key: mcp-migrate-${{ matrix.shard }}-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: results
          overwrite: true

  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: OWNER/mcp-migrate@main
        with:
          mode: setup
      - uses: actions/download-artifact@v5
        with:
          pattern: shard-*
          path: shards
      - name: Merge
        run: |
          status=0
          mcp-migrate merge shards/* --out fleet || status=$?
          cat fleet/summary.md >> "$GITHUB_STEP_SUMMARY"
          exit "$status"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: fleet
          path: fleet
          overwrite: true
