// A bundle that holds the SDK and leaves zod out gives the SDK the project's zod. Before 3.25 that has no `zod/v4`.
import semver from 'semver';
import { isScalar, isSeq, parseDocument, visit } from 'yaml';
import { withCurrentManifests, providersOf } from '../../src/analysis/versions.js';
import { unique } from '../../src/engine/collections.js';
import { DataFiles } from '../../src/engine/data-edits.js';
import type { Edit } from '../../src/engine/edits.js';
import { packageNameOf, sectionsDeclaring, valueAt, type Manifest } from '../../src/engine/manifest.js';
import { basename, isCode, join } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { literalText, memberNamed } from '../../src/engine/syntax/nodes.js';
import { nodesOf, parseSource } from '../../src/engine/syntax/parse.js';
import { appendMembers, removeMembers } from '../../src/engine/syntax/rewrite.js';
import { quoted, styleOf } from '../../src/engine/syntax/style.js';
import { fixed, manual, type Observation, type Place } from '../../src/engine/transform.js';
import { isLockfile, type Package } from '../../src/engine/workspace.js';
import { packageUsesOf } from '../../src/mcp/package-uses.js';
import { CLIENT, SCOPE, SERVER, isV2 } from '../../src/mcp/sdk/routes.js';
import type { Migration } from '../../src/mcp/settings.js';
import { zodOf } from '../../src/mcp/zod.js';
import { TSUP, bundlerConfigOf, matchesIn, partsOf, type BundlerConfig } from './dependencies-bundlers.js';
import { MESSAGES } from './dependencies-messages.js';

const ZOD_4 = 'zod/v4';
const ZOD_FLAG = /[ \t]+(?:--external[:= ]|-e )(\\?['"]|)zod(?:\/\*)?\1(?=[\s"'`]|$)/g;
/** One command of a script, with its continued lines. */
const COMMAND = /(?:\\\r?\n|[^\n&;|])+/g;
const TSUP_CONFIG = /^(tsup|tsdown)\b.*\.config\./;

/** These leave a package's `dependencies` out of the bundle, and put its `devDependencies` in. */
const BY_SECTION = /\b(tsup|tsdown|unbuild|pkgroll|bunchee|microbundle|rslib)(?![\w.-])/;

const isInstalledWith = (manifest: Manifest, module: string): boolean =>
  sectionsDeclaring(manifest, packageNameOf(module)).some((section) => section !== 'devDependencies');

const outcome = (at: ts.Node | Place, edits: Edit[]): Observation =>
  edits.length > 0 ? fixed(at, MESSAGES['bundled-zod'](), edits) : manual(at, MESSAGES['external-zod']());

const leavesSdkOut = (command: string): boolean => command.includes(SCOPE) || /--packages[= ]external/.test(command);

function inCommands(file: string, text: string): Observation[] {
  return [...text.matchAll(COMMAND)].flatMap(({ 0: command, index }) => {
    if (leavesSdkOut(command) || /\b(rollup|rolldown|webpack)\s/.test(command)) return [];
    const edits = [...command.matchAll(ZOD_FLAG)]
      .filter(([flag]) => flag.includes('--external') || /\b(bun|ncc) build\b/.test(command))
      .map((flag) => ({ file, start: index + flag.index, end: index + flag.index + flag[0].length, text: '' }));
    return edits[0] ? outcome({ file, offset: edits[0].start }, edits) : [];
  });
}

/** The same, in the list of arguments that a script passes to the bundler. */
const inArguments = (source: ts.SourceFile): Observation[] =>
  nodesOf(source)
    .filter(ts.isArrayLiteralExpression)
    .flatMap((list) => {
      const flags = list.elements.filter((element) => /^--external[:=]zod(\/\*)?$/.test(literalText(element) ?? ''));
      return flags[0] && !leavesSdkOut(list.getText()) ? outcome(flags[0], removeMembers(list.elements, flags)) : [];
    });

/** The Serverless Framework and AWS SAM pass such a list to esbuild. */
function inYaml(file: string, text: string): Observation[] {
  const found: Observation[] = [];
  visit(parseDocument(text), {
    Pair(_, { key, value }) {
      if (!isScalar(key) || !/^external$/i.test(String(key.value)) || !isSeq(value)) return;
      const names = value.items.map(String);
      if (names.includes('zod') && !names.some((name) => name.startsWith(SCOPE)))
        found.push(outcome({ file, offset: key.range![0] }, []));
    },
  });
  return found;
}

/** Names zod 4 in the option that puts modules in the bundle. */
function listAsBundled(source: ts.SourceFile, { bundler, bundled }: BundlerConfig): Edit[] {
  const entry = quoted(styleOf(source), bundler.bundlesPackages ? 'zod' : ZOD_4);
  const lists = unique(bundled.map((value) => partsOf(value).find(ts.isArrayLiteralExpression)));
  if (lists.includes(undefined)) return [];
  if (lists.length > 0) return lists.flatMap((list) => appendMembers(list!, list!.elements, [entry]));
  // In later releases of tsdown the option has moved into `deps`.
  const builds = bundler === TSUP ? nodesOf(source).filter(ts.isObjectLiteralExpression) : [];
  if (builds.some((build) => memberNamed(build, 'deps'))) return [];
  return builds
    .filter((build) => memberNamed(build, 'entry') ?? memberNamed(build, 'entryPoints'))
    .flatMap((build) => appendMembers(build, build.properties, [`noExternal: [${entry}]`]));
}

function inConfig(source: ts.SourceFile, manifest: Manifest, sdk: string): Observation[] {
  const config = bundlerConfigOf(source, basename(source.fileName));
  if (!config) return [];
  const { bundler, externals, bundled } = config;
  const matches = (value: ts.Node, module: string): ts.Node[] => matchesIn(value, module, manifest, bundler.isExact);
  const isListed = (values: ts.Node[], module: string): boolean =>
    values.some((value) => matches(value, module).length > 0);
  const isExternalByDefault = (module: string): boolean =>
    bundler.leavesOut === 'all' || (bundler.leavesOut === 'dependencies' && isInstalledWith(manifest, module));
  const bundlesNoPackage = /\b(packages:\s*['"]external|bundle:\s*false|skipNodeModulesBundle:\s*true)/.test(
    source.text,
  );
  if (bundlesNoPackage || isListed(bundled, bundler.bundlesPackages ? 'zod' : ZOD_4)) return [];

  const isSdkListed = isListed(bundled, sdk);
  if (!isSdkListed && isExternalByDefault(sdk)) return [];
  if (isExternalByDefault(ZOD_4))
    return isSdkListed || !isListed(externals, sdk)
      ? [outcome(bundled[0] ?? source, listAsBundled(source, config))]
      : [];
  const names = externals
    .filter((value) => isSdkListed || !isListed([value], sdk))
    .flatMap((value) => matches(value, ZOD_4));
  const [first] = names;
  if (!first) return [];
  const list = first.parent;
  const isPlain =
    ts.isArrayLiteralExpression(list) &&
    names.every((name) => name.parent === list && /^.zod(\/.*)?.$/.test(name.getText()));
  return [outcome(first, isPlain ? removeMembers(list.elements, unique(names)) : [])];
}

/** A bundler that goes by the manifest's sections, with no config in code. tsup and tsdown read one in the manifest. */
function inManifest(project: Project, { dir, manifest }: Package, sdk: string): Observation[] {
  const scripts = Object.values(manifest['scripts'] ?? {}).map(String);
  const script = scripts.find((command) => BY_SECTION.test(command) && !command.includes(SCOPE));
  if (!script || !isInstalledWith(manifest, 'zod')) return [];
  const bundler = BY_SECTION.exec(script)![1]!;
  const isTsup = TSUP.signature.test(bundler);
  const configs = [...project.texts.keys()].filter(
    (file) => file === join(dir, basename(file)) && TSUP_CONFIG.test(basename(file)),
  );
  if (isTsup && (configs.some(isCode) || /(--config|\s-c)\b/.test(script))) return [];
  const listed = [valueAt(manifest, bundler, 'noExternal') ?? []].flat();
  const isSdkBundled = listed.includes(sdk) || !isInstalledWith(manifest, sdk);
  if (!isSdkBundled || listed.includes('zod') || listed.includes(ZOD_4)) return [];
  const file = join(dir, 'package.json');
  const files = new DataFiles(project.texts);
  const offset = files.get(file).offsetOf(['dependencies'], 'zod');
  if (isTsup && configs.length === 0) files.get(file).set([bundler], 'noExternal', [...listed, ZOD_4]);
  return [outcome({ file, offset }, files.edits())];
}

/** A package with an old zod, as it stands now, and the package of SDK v2 that it loads. */
interface Affected {
  home: Package;
  sdk: string;
}

function affectedOf(project: Project, owner: Package): Affected[] {
  const loaded = [...packageUsesOf(project)(owner).modules].filter(
    ([name, { isTestOnly }]) => isV2(name) && !isTestOnly,
  );
  const current = withCurrentManifests(project);
  const home = current.packageOf(join(owner.dir, 'package.json'));
  if (!owner.selected || loaded.length === 0 || semver.gte(zodOf(current, home).version, '3.25.0')) return [];
  return [{ home, sdk: loaded.every(([name]) => packageNameOf(name) === CLIENT) ? CLIENT : SERVER }];
}

function inFile(project: Project, file: string, text: string, { home, sdk }: Affected): Observation[] {
  if (isLockfile(file) || !(/external|allowlist|\s-e /i.test(text) || TSUP_CONFIG.test(basename(file)))) return [];
  const source = isCode(file) ? (project.sources.get(file) ?? parseSource(file, text)) : undefined;
  return [
    ...inCommands(file, text),
    ...(/\.ya?ml$/.test(file) ? inYaml(file, text) : []),
    ...(source && !('defect' in source) ? [...inArguments(source), ...inConfig(source, home.manifest, sdk)] : []),
  ];
}

export const externalZod: Migration = {
  id: 'dependencies',
  step: 'external-zod',
  after: ['dependencies'],
  role: 'needed',
  messages: MESSAGES,
  run(project) {
    const affected = project.packages.flatMap((owner) => affectedOf(project, owner));
    // The root of a monorepo may build its members.
    const builders = new Map(
      affected.flatMap((found) => providersOf(project, found.home).map(({ dir }) => [dir, found])),
    );
    return [
      ...[...project.texts].flatMap(([file, text]) => {
        const built = builders.get(project.packageOf(file).dir);
        return built ? inFile(project, file, text, built) : [];
      }),
      ...affected.flatMap(({ home, sdk }) => inManifest(project, home, sdk)),
    ];
  },
};
