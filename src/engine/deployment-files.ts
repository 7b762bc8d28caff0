// The files that say which Node a project is built, tested or run on.

export type DeploymentKind = 'version-file' | 'dockerfile' | 'ci' | 'host';

const KINDS: readonly [DeploymentKind, RegExp][] = [
  [
    'version-file',
    /\/(\.nvmrc|\.node-version|\.tool-versions|\.?(mise|rtx)\.toml|\.prototools|pnpm-workspace\.yaml)$/i,
  ],
  ['dockerfile', /\/((docker|container)file([.-][\w.-]+)?|[^/]+\.(docker|container)file)(?<!\.(md|dockerignore))$/i],
  ['ci', /\/\.(github|gitea|forgejo|gitlab|circleci|buildkite|woodpecker|azure-pipelines|semaphore)\/.*\.ya?ml$/i],
  [
    'ci',
    /\/(\.?(gitlab-ci|travis|drone|woodpecker|appveyor|(azure|bitbucket)-pipelines|buildspec|cloudbuild)[^/]*\.ya?ml|jenkinsfile)$/i,
  ],
  ['host', /\/((docker-)?compose|serverless|template|app|render|apprunner|amplify|\.gitpod)([.-][\w.-]+)?\.ya?ml$/i],
  [
    'host',
    /\/(\.?devcontainer\.json|(vercel|firebase)\.json|(netlify|fly|nixpacks)\.toml|(flake|shell|replit)\.nix|[^/]+\.(tf|bicep))$/i,
  ],
];

export const deploymentKindOf = (file: string): DeploymentKind | undefined =>
  KINDS.find(([, pattern]) => pattern.test(file))?.[0];
