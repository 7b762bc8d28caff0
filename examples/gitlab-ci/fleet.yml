# Takes a group and its subgroups through four shards, and joins the results.
# Copy this to the .gitlab-ci.yml of a project of its own, and start it with "New pipeline" or a schedule.
# Add a masked, protected CI/CD variable GITLAB_TOKEN: a group access token with the api scope and the
# Developer role. CI_JOB_TOKEN cannot open merge requests.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "web" || $CI_PIPELINE_SOURCE == "schedule"

variables:
  GROUP:
    description: The path of the group, such as acme/tools.
    value: $CI_PROJECT_ROOT_NAMESPACE
  MAX_MRS:
    description: The most merge requests for each shard to open, counting earlier pipelines. With 0, it is a dry run.
    value: '0'
  # Replace OWNER with the account that holds your copy of mcp-migrate, or give the URL of a tarball.
  MCP_MIGRATE_PACKAGE: git+https://github.com/OWNER/mcp-migrate.git

default:
  image: node:22
  before_script:
    - env -u GITLAB_TOKEN npm install --prefix /tmp/mcp-migrate --no-audit --no-fund "$MCP_MIGRATE_PACKAGE"
    - export PATH="/tmp/mcp-migrate/node_modules/.bin:$PATH"

stages: [migrate, merge]

shard:
  stage: migrate
  parallel: 4
  # Each shard resumes from the last pipeline.
  cache:
    key: mcp-migrate-$CI_NODE_INDEX-of-$CI_NODE_TOTAL
    paths: [shards/]
    when: always
  script:
    - out="shards/$CI_NODE_INDEX"
    - set -- --group "$GROUP" --out "$out" --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL"
    - if [ "$MAX_MRS" != 0 ]; then set -- "$@" --pr --max-prs "$MAX_MRS"; fi
    - rm -f "$out/summary.json"
    # `merge` gives the verdict on the repositories. This job fails only if the batch does not finish.
    - mcp-migrate batch "$@" || test -f "$out/summary.json"
  artifacts:
    paths: [shards/]
    when: always
    access: developer

merge:
  stage: merge
  when: always
  script:
    - mcp-migrate merge shards/* --out fleet
  # Status 1 means that manual work remains, and shows as a warning.
  allow_failure:
    exit_codes: 1
  artifacts:
    paths: [fleet/]
    when: always
    access: developer
