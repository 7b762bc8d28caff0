// The places outside the code that name a version of Node.
import { describe, expect, test } from 'vitest';
import { fixture } from './support/fixtures.js';
import { migrate, type Files } from './support/projects.js';

const { 'src/index.js': CODE, 'package.json': MANIFEST } = fixture('engines/declines-new-node').input;

/** Each case has a file of its own, and so one run serves many. */
async function migrated(files: Files, manifest = {}, options = {}) {
  const text = JSON.stringify({ ...JSON.parse(MANIFEST), engines: undefined, ...manifest });
  const { after, plan } = await migrate({ 'src/index.js': CODE, 'package.json': text, ...files }, options);
  const reported = plan.findings.filter(({ transform, level }) => transform === 'engines' && level !== 'fixed');
  return {
    files: Object.fromEntries(Object.keys(files).map((name) => [name, after[name]])),
    manifest: JSON.parse(after['package.json']),
    reported: reported.map(({ file, level }) => `${file} ${level}`).sort(),
  };
}

const numbered = (name: (index: number) => string, texts: string[]): Files =>
  Object.fromEntries(texts.map((text, index) => [name(index), text]));
const images = (...texts: string[]) => numbered((index) => `Dockerfile.${index}`, texts);
const workflows = (...texts: string[]) => numbered((index) => `.github/workflows/${index}.yml`, texts);

/** `«old→new»` marks what changes. */
const PLAIN: Files = {
  ...images(
    'FROM node:«18→20»-alpine AS build\n# FROM node:16\nFROM --platform=$BUILDPLATFORM docker.io/library/node:«18→20»\n',
    'from node:«18.17.1→20.20.2»-bookworm-slim\n',
    'FROM node:«hydrogen→iron»-alpine3.19\n',
    'ARG NODE_VERSION=«18→20»\nFROM node:${NODE_VERSION}-alpine\n',
    'ARG VERSION="«18.20→20.20»"\nARG PORT=18\nFROM node:$VERSION-slim\n',
    'ARG TAG=«18→20»-alpine\nFROM node:${TAG}\n',
    'ARG BASE=node:«18→20»-slim\nFROM $BASE\n',
    'FROM node:${V:-«18→20»}-alpine\n',
    'FROM public.ecr.aws/lambda/nodejs:«18→20»\n',
    'FROM gcr.io/distroless/nodejs«18→20»-debian12:nonroot\n',
    'FROM debian:12\nRUN curl -fsSL https://deb.nodesource.com/setup_«18→20».x | bash -\n',
  ),
  ...workflows(
    "steps:\n  - name: Use Node 18\n    with:\n      node-version: '«18→20».x' # 18\n",
    'matrix:\n  node-version: [«16.x, 18.x, →»20.x, 22.x]\n',
    'matrix:\n  node: [22, 20«, 18→»]\n',
    'matrix:\n  v:\n«    - 16\n→»    - «18→20»\nwith:\n  node-version: ${{ matrix.v }}\n',
    'container: node:«18→20»\n',
    [
      'node: [«18.x, →»20.x]',
      'steps:',
      '  - run: npm test',
      "«    if: matrix.node != '18.x'\n→»  - «if: ${{ matrix.node != '18.x' }}\n    →»run: npm run lint",
      '«\n  # It must still start\n  - name: Smoke test on Node 18',
      "    if: matrix.node == '18.x'",
      '    run: |\n      node dist/index.js\n→»',
      '  - run: npm pack\n',
    ].join('\n'),
  ),
  'docker/published/Dockerfile': `FROM node:«16→20»\nRUN npm install -g ${JSON.parse(MANIFEST).name}@latest\n`,
  Containerfile: 'FROM node:«18→20»\n',
  'docker/server.Dockerfile': 'FROM node:«18→20»\nCOPY package.json .\n',
  'compose.yaml':
    'services:\n  a:\n    image: "node:«18→20»-alpine"\n  b:\n    image: postgres:18\n    build:\n      args: [NODE_VERSION=«18→20»]\n',
  '.gitlab-ci.yml': 'test:\n  image: node:$V\n  parallel:\n    matrix:\n      - V: [«"18", →»"20"]\n',
  '.travis.yml': 'node_js:\n«  - 18\n→»  - 20\n',
  '.nvmrc': 'lts/«hydrogen→iron»\n',
  '.node-version': 'v«18.17.0→20.20.2»\n',
  '.tool-versions': 'postgres 18.1\nnodejs «18.19.0→20.20.2»\n',
  'mise.toml': '[tools]\nnode = "«18→20»"\n',
  'netlify.toml': '[build.environment]\nNODE_VERSION = "«18→20»"\n',
  'serverless.yml': 'provider:\n  runtime: nodejs«18→20».x\n',
  'template.yaml': 'Handler: !Ref Name\nRuntime: nodejs«18→20».x\n',
  'firebase.json': '{ "functions": { "runtime": "nodejs«18→20»" } }\n',
  'manifest.json': '{ "compatibility": { "runtimes": { "node": ">=«16.0.0→20»" } } }\n',
};

test.each([
  ['LF', (text: string) => text],
  ['CRLF and a byte-order mark', (text: string) => `\uFEFF${text.replaceAll('\n', '\r\n')}`],
])('a plain version is raised, in files with %s', async (_, saved) => {
  const side = (group: string): Files =>
    Object.fromEntries(
      Object.entries(PLAIN).map(([name, text]) => [name, saved(text.replace(/«([^→]*)→([^»]*)»/g, group))]),
    );
  expect(await migrated(side('$1'))).toMatchObject({ files: side('$2'), reported: [] });
});

test('any other is reported, and its file stays as it is', async () => {
  const files = {
    ...images(
      'FROM node:18-alpine@sha256:0123\n',
      'FROM node:18 AS build\nFROM node:18-alpine3.15\n',
      'ARG V=18\nFROM node:${V}-alpine3.15\n',
      'ARG V=18\nFROM registry.example/team/node:${V}\n',
      'FROM public.ecr.aws/lambda/nodejs:18\nRUN yum install -y git\n',
      'FROM gcr.io/distroless/nodejs:18\n',
      'FROM registry.access.redhat.com/ubi9/nodejs-18\n',
      'ENV NODE_VERSION 18.17.0\nRUN sha256sum -c node.txt\n',
    ),
    ...workflows(
      "node-version: [18.x, 20.x]\nif: matrix.node-version == '18.x'\n",
      'node: [18, 20]\nsteps:\n  - run: npm test\n  - name: Publish\n    if: matrix.node == 18\n    run: npm publish\n',
      'node: [18, 20]\nexclude:\n  - node: 18\n    os: windows\n',
    ),
    '.circleci/config.yml': 'docker:\n  - image: cimg/node:18.17\n',
    'sandbox/Dockerfile': 'FROM node:18\n',
    'serverless.yml': 'runtime: nodejs16.x\n',
    'flake.nix': 'packages = [ pkgs.nodejs_18 ];\n',
    'infra/stack.ts':
      "import { Runtime } from 'aws-cdk-lib/aws-lambda';\nexport const runtime = Runtime.NODEJS_18_X;\n",
  };
  const reported = Object.keys(files).map((name) => `${name} manual`);
  expect(await migrated(files)).toMatchObject({ files, reported: reported.sort() });
});

test('what only looks like an old Node is not touched', async () => {
  const files = {
    ...images('FROM node:22.18-alpine3.18\nUSER node\nEXPOSE 18\n', 'FROM node:20\nCOPY --chown=node:1000 . .\n'),
    ...workflows(
      "uses: actions/setup-node@v4\nnode-version: '>=18'\n",
      'uses: actions/setup-node@4\nruns-on: ubuntu-18.04\n',
    ),
    'compose.yaml': 'services:\n  a:\n    image: prom/node-exporter:v1.8\n    environment: [NODE_ID=18]\n',
    'test/fixtures/Dockerfile': 'FROM node:18\nCOPY . .\n',
    'openapi.yaml': 'example:\n  runtime: nodejs18.x\n',
  };
  expect(await migrated(files)).toMatchObject({ files, reported: [] });
});

test('a manifest keeps the kind of each version', async () => {
  const { manifest } = await migrated({}, { engines: { node: '18.x' }, volta: { node: '18.17.0', yarn: '1.22.19' } });
  expect([manifest.engines, manifest.volta]).toEqual([{ node: '20.x' }, { node: '20.20.2', yarn: '1.22.19' }]);
});

test("a monorepo's root is raised for the server, and not for another member", async () => {
  const { after } = await migrate({
    'package.json': '{ "workspaces": ["apps/*"], "volta": { "node": "18.17.0" } }',
    'apps/shop/package.json': MANIFEST.replace('>=22', '>=18'),
    'apps/shop/src/index.js': CODE,
    'apps/web/package.json': '{ "name": "web" }',
    'apps/web/.nvmrc': '18\n',
    '.nvmrc': '18\n',
    'Dockerfile.shop': 'FROM node:18\nCOPY apps/shop .\n',
    'Dockerfile.web': 'FROM node:18\nCOPY apps/web .\n',
  });
  const old = Object.keys(after).filter((name) => /\b18\b/.test(after[name]));
  expect(old).toEqual(['apps/web/.nvmrc', 'Dockerfile.web']);
});

describe('TypeScript 4', () => {
  const INDEX = "import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';\nexport type Shop = McpServer;\n";
  async function raised(files: Files, others = {}, compilerOptions = {}, typeCheck = true) {
    const manifest = { ...JSON.parse(MANIFEST), devDependencies: { typescript: '~4.9.5', ...others } };
    const config = JSON.stringify({ compilerOptions: { strict: true, module: 'node16', ...compilerOptions } });
    const { plan, after } = await migrate(
      { 'package.json': JSON.stringify(manifest), 'tsconfig.json': config, 'src/index.ts': INDEX, ...files },
      { typeCheck },
    );
    const manual = plan.findings.flatMap(({ level, file, reason }) => (level === 'manual' ? `${file} ${reason}` : []));
    return [JSON.parse(after['package.json']).devDependencies.typescript, ...manual];
  }

  test('is raised, and then every error of the package counts', async () => {
    const rejectedSince5 = 'export const isBig = (size: number | string) => size > 4;\n';
    expect(await raised({ 'src/size.ts': rejectedSince5 })).toEqual(['~5.9.3', 'src/size.ts new-error']);
  });

  test.each([
    ['a package loads the compiler', () => raised({}, { 'ts-jest': '^28.0.0' })],
    ['an option is gone', () => raised({}, {}, { suppressImplicitAnyIndexErrors: true })],
    ['the types are not checked', () => raised({}, {}, {}, false)],
  ])('stays if %s', async (_, outcome) => expect(await outcome()).toEqual(['~4.9.5', 'package.json typescript']));
});
