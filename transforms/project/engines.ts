// SDK v2 needs Node 20 and TypeScript 5.
import semver from 'semver';
import { providersOf } from '../../src/analysis/versions.js';
import { unique } from '../../src/engine/collections.js';
import { DataFiles } from '../../src/engine/data-edits.js';
import { deploymentKindOf, type DeploymentKind } from '../../src/engine/deployment-files.js';
import { parseJson, valueAt } from '../../src/engine/manifest.js';
import { defineMessages } from '../../src/engine/messages.js';
import { dirname, isCode, isWithin, join, relative } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { fixed, manual, type Observation } from '../../src/engine/transform.js';
import type { Package } from '../../src/engine/workspace.js';
import { packageUsesOf } from '../../src/mcp/package-uses.js';
import { isReleaseForV2 } from '../../src/mcp/sdk/framework-releases.js';
import { MCP_HANDLER } from '../../src/mcp/sdk/frameworks.js';
import type { Migration, Settings } from '../../src/mcp/settings.js';
import { TYPESCRIPT, hasOldTypeScript, raiseTypeScript } from './engines-typescript.js';
import { isOldNode, oldNodesIn, raisedVersion } from './engines-versions.js';

const OR_IGNORE = 'If it has nothing to do with the server, pass `--ignore` for this file.';

const MESSAGES = defineMessages({
  node: (key: string, range: string) => `SDK v2 needs Node 20, so \`${key}\` is now \`${range}\`.`,
  raised: (isDropped: boolean) =>
    isDropped
      ? 'SDK v2 needs Node 20, so the older versions are removed from this matrix. If a branch rule requires one of those jobs, update the rule.'
      : 'SDK v2 needs Node 20, so this file now names it instead of an older version.',
  typescript:
    'The types of SDK v2 do not compile with TypeScript before 5.0. Upgrade `typescript`, and the tools that load it.',
  'typescript-raised': (version: string) =>
    `The types of SDK v2 need TypeScript 5, so \`typescript\` is now ${version}. The type check covered the whole package.`,
  image: `SDK v2 needs Node 20, and this image has an older version. Use an image with Node 20 or later. ${OR_IGNORE}`,
  workflow:
    'SDK v2 needs Node 20, and this job runs on an older version. Raise it, and update each condition that names it.',
  runtime: `SDK v2 needs Node 20, and this file names an older version. Raise it to 20 or later. ${OR_IGNORE}`,
});

const NODE = '>=20';

const REASONS = { 'version-file': 'runtime', dockerfile: 'image', ci: 'workflow', host: 'runtime' } as const;

/** Where a manifest names a Node. The last is in the manifest.json of an MCP bundle. */
const FIELDS = [
  ['package.json', 'engines', 'node'],
  ['package.json', 'volta', 'node'],
  ['package.json', 'devEngines', 'runtime', 'version'],
  ['package.json', 'pnpm', 'executionEnv', 'nodeVersion'],
  ['manifest.json', 'compatibility', 'runtimes', 'node'],
] as const;

const SAMPLES = /(^|\/)(tests?|__tests__|(__)?fixtures(__)?|testdata|templates?|examples?|samples?|docs?|vendor)\//i;

/** A function of the AWS CDK, of SST or of the Serverless Framework. */
const RUNTIME_IN_CODE = /\bRuntime\.NODEJS_1\d_X\b|\bruntime: *['"]nodejs1\d\.x/;

function withoutOldNode(range: string): string {
  // Hosts such as Firebase and Vercel take only one major here.
  if (isOldNode(range)) return raisedVersion(range);
  const kept = range
    .split('||')
    .map((part) => part.trim())
    .filter((part) => semver.intersects(part, NODE));
  return (
    kept
      .map((part) => (semver.intersects(part, '<20') ? [NODE, ...(part.match(/<=?\s*\S+/) ?? [])].join(' ') : part))
      .join(' || ') || NODE
  );
}

function dataOf(text: string | undefined): unknown {
  try {
    return parseJson(text ?? '', '');
  } catch {
    return undefined;
  }
}

/** The root of a monorepo may go on allowing an old Node for its other members, but not insist on one. */
function inManifests(project: Project, { dir }: Package, isOwner: boolean): Observation[] {
  return FIELDS.flatMap(([name, ...keys]) => {
    const file = join(dir, name);
    const [path, key, data] = [keys.slice(0, -1), keys.at(-1)!, dataOf(project.texts.get(file))];
    const range = valueAt(data, ...keys);
    const isNode = (valueAt(data, ...path, 'name') ?? 'node') === 'node';
    if (!isNode || typeof range !== 'string' || !semver.validRange(range)) return [];
    if (isOwner ? !semver.intersects(range, '<20') : semver.intersects(range, NODE)) return [];
    const files = new DataFiles(project.texts);
    const at = { file, offset: files.get(file).offsetOf(path, key) };
    files.get(file).set(path, key, withoutOldNode(range));
    return files.edits().length > 0
      ? fixed(at, MESSAGES.node(keys.join('.'), withoutOldNode(range)), files.edits())
      : [];
  });
}

function oldTypeScript(project: Project, owner: Package, { checksTypes }: Settings): Observation[] {
  const file = join(owner.dir, 'package.json');
  if (!hasOldTypeScript(project, owner)) return [];
  const at = { file, offset: Math.max(0, project.texts.get(file)?.indexOf('"typescript"') ?? 0) };
  const edits = checksTypes ? raiseTypeScript(project, owner) : undefined;
  return [edits ? fixed(at, MESSAGES['typescript-raised'](TYPESCRIPT), edits) : manual(at, MESSAGES.typescript())];
}

/** Whether a file is for the server. Undefined if that is not known: an image may be a sandbox, or another member's. */
function isForServer(
  project: Project,
  file: string,
  kind: DeploymentKind,
  owners: readonly Package[],
): boolean | undefined {
  const home = project.packageOf(file);
  const text = project.texts.get(file)!;
  const around = owners.filter(({ dir }) => isWithin(dir, home.dir));
  if (around.length === 0 || SAMPLES.test(relative(home.dir, file))) return false;
  const isNamed = ({ dir }: Package): boolean => dir !== home.dir && text.includes(relative(home.dir, dir));
  if (around.some(isNamed)) return true;
  if (kind === 'version-file') return around.some(({ dir }) => isWithin(dir, dirname(file)));
  if (!owners.includes(home)) {
    const isForAnother = project.packages.some((other) => isWithin(other.dir, home.dir) && isNamed(other));
    return isForAnother && kind !== 'ci'
      ? false
      : (kind === 'ci' && around.some(({ installRoot }) => installRoot === home.dir)) || undefined;
  }
  const isAtTop = dirname(file) === home.dir || /devcontainer/.test(file);
  const installsIt =
    text.split(/\s+/).some((word) => word.replace(/(?<=.)@.*/, '') === home.manifest.name) &&
    /\b(npm|npx|pnpm|yarn)\b/.test(text);
  return (
    kind === 'ci' ||
    isAtTop ||
    installsIt ||
    /^[ \t]*(COPY|ADD)\b.*(\s\.\/?\s|package|\bdist\b)/im.test(text) ||
    undefined
  );
}

function inDeployment(project: Project, owners: readonly Package[]): Observation[] {
  const allowsNode20 = owners.every(({ manifest }) => {
    const range = semver.validRange(String(valueAt(manifest, 'engines', 'node'))) ?? '*';
    return semver.intersects(range, '20') || !semver.intersects(range, NODE);
  });
  return [...project.texts].flatMap(([file, text]) => {
    const kind = isCode(file) ? undefined : deploymentKindOf(file);
    const concernsServer = kind ? isForServer(project, file, kind, owners) : false;
    if (!kind || concernsServer === false) return [];
    const found = oldNodesIn(file, text);
    const [first] = found;
    if (!first) return [];
    const report = (offset: number): Observation => manual({ file, offset }, MESSAGES[REASONS[kind]]());
    // The stages of an image, and the jobs of a workflow, move together.
    const unclear = found.filter(({ raised }) => raised === undefined);
    if (!concernsServer || !allowsNode20 || unclear.length > 0) return report((unclear[0] ?? first).start);
    const edits = found.map(({ start, end, raised }) => ({ file, start, end, text: raised! }));
    return fixed({ file, offset: first.start }, MESSAGES.raised(found.some(({ raised }) => raised === '')), edits);
  });
}

/** A stack has many functions, and the code does not show which of them is the server. */
const inInfrastructure = (project: Project, owners: readonly Package[]): Observation[] =>
  [...project.texts].flatMap(([file, text]) => {
    const isStack = isCode(file) && (/\/(serverless|sst\.config)\.\w+$/.test(file) || /['"]@?aws-cdk/.test(text));
    const runtime = isStack ? RUNTIME_IN_CODE.exec(text) : null;
    const home = project.packageOf(file);
    const isNear = owners.some(({ dir }) => isWithin(dir, home.dir) || isWithin(home.dir, dir));
    return runtime && isNear && !SAMPLES.test(relative(home.dir, file))
      ? manual({ file, offset: runtime.index }, MESSAGES.runtime())
      : [];
  });

export const engines: Migration = {
  id: 'engines',
  after: ['dependencies'],
  messages: MESSAGES,
  run(project, settings) {
    const isOnV2 = (owner: Package): boolean => {
      const { usesV2, modules } = packageUsesOf(project)(owner);
      return (
        usesV2 || (modules.has(MCP_HANDLER) && isReleaseForV2(project, join(owner.dir, 'package.json'), MCP_HANDLER))
      );
    };
    const owners = project.packages.filter((owner) => owner.selected && isOnV2(owner));
    const homes = unique(owners.flatMap((owner) => providersOf(project, owner)));
    return [
      ...homes.flatMap((home) => inManifests(project, home, owners.includes(home))),
      ...owners.flatMap((owner) => oldTypeScript(project, owner, settings)),
      ...inDeployment(project, owners),
      ...inInfrastructure(project, owners),
    ];
  },
};
