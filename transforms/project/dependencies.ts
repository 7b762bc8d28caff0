// Declares what the migrated code loads, where SDK v1 stood, and drops v1 once nothing needs it.
import semver from 'semver';
import { catalogOf, plainSpecifier, providersOf, specifierIn } from '../../src/analysis/versions.js';
import { groupBy, unique } from '../../src/engine/collections.js';
import { DataFiles } from '../../src/engine/data-edits.js';
import { packageNameOf, sectionsDeclaring, valueAt, type DependencySection } from '../../src/engine/manifest.js';
import { isTypeScript, join } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import type { ts } from '../../src/engine/syntax/compiler.js';
import { pastedRangeOf } from '../../src/engine/syntax/parse.js';
import { fixed, manual, review, type Observation, type Place } from '../../src/engine/transform.js';
import type { Package } from '../../src/engine/workspace.js';
import { isHelperModule } from '../../src/mcp/helper-module.js';
import { packageUsesOf, packagesLoadedBy } from '../../src/mcp/package-uses.js';
import { APPS_SERVER } from '../../src/mcp/sdk/ext-apps.js';
import { isReleaseForV2 } from '../../src/mcp/sdk/framework-releases.js';
import { EXT_APPS, MCP_HANDLER } from '../../src/mcp/sdk/frameworks.js';
import { CLIENT, SCOPE, SERVER, V1, isV2 } from '../../src/mcp/sdk/routes.js';
import type { Migration } from '../../src/mcp/settings.js';
import { zodOf } from '../../src/mcp/zod.js';
import { unbundledHelpers } from './dependencies-bundled.js';
import { droppedDependenciesOf, frameworkNeedsV1, pinnedSdkFindings } from './dependencies-frameworks.js';
import { MESSAGES } from './dependencies-messages.js';
import { updateOverrides } from './dependencies-overrides.js';
import { WITH_PEER_RANGE, narrowRanges, unstableApiOf } from './dependencies-ranges.js';
import { NODE_TYPES, versionFor } from './dependencies-versions.js';
import { raiseZod, unknownZodFindings } from './dependencies-zod.js';

function sectionsFor(home: Package, name: string, isTestOnly: boolean): DependencySection[] {
  const old = sectionsDeclaring(home.manifest, V1);
  const sections = old.length > 0 ? old : sectionsDeclaring(home.manifest, SERVER);
  if (isTestOnly) return ['devDependencies'];
  if (sections.length === 0) return ['dependencies'];
  return isV2(name) || sections.join() === 'devDependencies' ? sections : ['dependencies'];
}

/** Some helpers import Node's own modules, which a small server may never have done. */
function lacksNodeTypes(project: Project, user: Package): boolean {
  if (providersOf(project, user).some((provider) => specifierIn(provider, NODE_TYPES))) return false;
  const usesNode = (text = ''): boolean => /['"]node:|\bprocess\./.test(text);
  const needing = [...project.sources.values()].filter(
    ({ fileName, text }) => isTypeScript(fileName) && project.packageOf(fileName) === user && usesNode(text),
  );
  const isForHelpers = (source: ts.SourceFile): boolean =>
    isHelperModule(source) || (pastedRangeOf(source) !== undefined && !usesNode(project.original.get(source.fileName)));
  return needing.length > 0 && needing.every(isForHelpers);
}

function needsOf(project: Project, users: readonly Package[]): Map<string, boolean> {
  const needs = new Map<string, boolean>();
  for (const user of users.filter((candidate) => packageUsesOf(project)(candidate).isChanged)) {
    const uses = packageUsesOf(project)(user);
    const loaded = packagesLoadedBy(uses);
    const needingExpress = [`${SCOPE}/express`, `${SCOPE}/server-legacy/auth`].flatMap(
      (module) => uses.modules.get(module) ?? [],
    );
    if (needingExpress[0] && !loaded.has('express')) loaded.set('express', needingExpress[0]);
    if (loaded.has(`${SCOPE}/node`) && !loaded.has(SERVER)) loaded.set(SERVER, loaded.get(`${SCOPE}/node`)!);
    if (loaded.has(MCP_HANDLER) && isReleaseForV2(project, join(user.dir, 'package.json'), MCP_HANDLER))
      loaded.set(SERVER, loaded.get(MCP_HANDLER)!);
    const view = [...uses.modules].find(([module]) => packageNameOf(module) === EXT_APPS && module !== APPS_SERVER);
    if (view && isReleaseForV2(project, join(user.dir, 'package.json'), EXT_APPS))
      for (const peer of [CLIENT, `${SCOPE}/core`]) if (loaded.get(peer)?.isTestOnly ?? true) loaded.set(peer, view[1]);
    for (const [name, { isTestOnly }] of loaded) {
      // A devDependency that v1 also installed was there in production too.
      const isEnough = (provider: Package): boolean =>
        sectionsDeclaring(provider.manifest, name).some(
          (section) =>
            section !== 'devDependencies' ||
            sectionsFor(provider, name, isTestOnly).includes(section) ||
            provider !== user,
        );
      if (!providersOf(project, user).some(isEnough)) needs.set(name, isTestOnly && (needs.get(name) ?? true));
    }
    if (lacksNodeTypes(project, user)) needs.set(NODE_TYPES, true);
  }
  return needs;
}

function declare(
  project: Project,
  files: DataFiles,
  home: Package,
  name: string,
  version: string,
  sections: readonly string[],
): void {
  const manifest = files.get(join(home.dir, 'package.json'));
  const like = specifierIn(home, V1) ?? '';
  const catalog = specifierIn(home, name) === undefined ? catalogOf(project, home, like) : undefined;
  const isNew = catalog !== undefined && valueAt(catalog.entries, name) === undefined;
  if (isNew) files.get(catalog.file).set(catalog.path, name, version);
  // Other members may have put the package in the catalog, at a version that does not serve here.
  const listed = catalog && semver.validRange(plainSpecifier(project, home, name, like));
  const fits = listed && (name === 'zod' ? semver.intersects(listed, version) : semver.subset(listed, version));
  for (const section of sections)
    manifest.set([section], name, specifierIn(home, name) ?? (isNew || fits ? like : version));
  if (!sections.includes('devDependencies')) manifest.remove(['devDependencies'], name);
  if (isV2(name) && valueAt(home.manifest, 'peerDependenciesMeta', V1) && sections.includes('peerDependencies'))
    manifest.set(['peerDependenciesMeta'], name, valueAt(home.manifest, 'peerDependenciesMeta', V1));
}

/** A package whose tarball held SDK v1 now holds what takes its place. */
function updateBundleDependencies(files: DataFiles, { dir, manifest }: Package, replacements: readonly string[]): void {
  for (const key of ['bundleDependencies', 'bundledDependencies']) {
    const packed: unknown = manifest[key];
    if (!Array.isArray(packed) || !packed.includes(V1)) continue;
    const names = packed.map(String).flatMap((name) => (name === V1 ? replacements : name));
    files.get(join(dir, 'package.json')).set([], key, unique(names));
  }
}

const placeOfV1 = (project: Project, file: string): Place => ({
  file,
  offset: Math.max(0, project.texts.get(file)!.indexOf(`"${V1}"`)),
});

function migrateRoot(project: Project, members: readonly Package[]): Observation[] {
  const uses = packageUsesOf(project);
  const files = new DataFiles(project.texts);
  const [added, dropped, findings]: [Set<string>, Package[], Observation[]] = [new Set(), [], []];
  const narrowed = new Set<string>();
  let first: string | undefined;
  for (const [home, users] of groupBy(
    members,
    (member) => providersOf(project, member).find((provider) => specifierIn(provider, V1)) ?? member,
  )) {
    if (!users.some((user) => uses(user).isChanged)) continue;
    const file = join(home.dir, 'package.json');
    const wanted = [...needsOf(project, users)].flatMap(([name, isTestOnly]) =>
      versionFor(project, home, name) ? [{ name, isTestOnly, version: versionFor(project, home, name)! }] : [],
    );
    if (!project.texts.has(file) || project.isIgnored(file)) {
      const at = {
        file: [...project.sources.keys()].find((source) => project.texts.get(source) !== project.original.get(source))!,
        offset: 0,
      };
      if (wanted.length > 0)
        findings.push(manual(at, MESSAGES['no-manifest'](wanted.map(({ name, version }) => `${name}@${version}`))));
      continue;
    }
    for (const { name, version, isTestOnly } of wanted)
      declare(project, files, home, name, version, sectionsFor(home, name, isTestOnly));
    for (const { name } of wanted) added.add(name);
    findings.push(...unbundledHelpers(project, home), ...users.flatMap((user) => unknownZodFindings(project, user)));
    for (const name of narrowRanges(project, files, home))
      if (!droppedDependenciesOf(project, home).includes(name)) narrowed.add(name);
    if ([SERVER, CLIENT].some((name) => added.has(name) || narrowed.has(name)))
      findings.push(...pinnedSdkFindings(project, home));
    if (specifierIn(home, V1) && !frameworkNeedsV1(project, home) && !users.some((user) => uses(user).usesV1)) {
      for (const section of [...sectionsDeclaring(home.manifest, V1), 'peerDependenciesMeta'])
        files.get(file).remove([section], V1);
      dropped.push(home);
      updateBundleDependencies(
        files,
        home,
        wanted.flatMap(({ name, isTestOnly }) => (isTestOnly ? [] : name)),
      );
      if (sectionsDeclaring(home.manifest, V1).includes('peerDependencies'))
        findings.push(review(placeOfV1(project, file), MESSAGES['peer-dependency']()));
    }
    first ??= file;
  }
  if (!first) return findings;
  const unused = members.flatMap((member) =>
    droppedDependenciesOf(project, member).map((name) => ({ ...member, name })),
  );
  for (const { dir, manifest, name } of unused)
    for (const section of sectionsDeclaring(manifest, name))
      files.get(join(dir, 'package.json')).remove([section], name);
  const remaining = members.filter((member) => specifierIn(member, V1) && !dropped.includes(member));
  for (const home of dropped) {
    const catalog = catalogOf(project, home, specifierIn(home, V1)!);
    if (catalog && !remaining.some((member) => specifierIn(member, V1) === specifierIn(home, V1)))
      files.get(catalog.file).remove(catalog.path, V1);
  }
  const isZodRaised = raiseZod(project, files, members);
  const root = project.packageOf(join(members[0]!.installRoot, 'package.json'));
  updateOverrides(project, files, root, {
    isZodRaised: isZodRaised || (added.has('zod') && semver.major(zodOf(project, root).version) >= 4),
    removed: [...(dropped.includes(root) ? [V1] : []), ...droppedDependenciesOf(project, root)],
    isV1Gone: dropped.length > 0 && remaining.length === 0,
  });
  const versioned = [...added, ...narrowed].filter(isV2);
  const message = MESSAGES.declared({
    added: [...added].sort(),
    narrowed: [...narrowed].sort(),
    removed: dropped.length > 0 ? [V1] : [],
    unused: unique(unused.map(({ name }) => name)),
    isZodRaised,
    narrowFor: versioned.length > 0 ? unstableApiOf(project, members[0]!) : undefined,
    exact: versioned.filter((name) => WITH_PEER_RANGE.includes(name)).sort(),
  });
  return [...findings, ...(files.edits().length > 0 ? [fixed(placeOfV1(project, first), message, files.edits())] : [])];
}

export const dependencies: Migration = {
  id: 'dependencies',
  after: ['package-name'],
  role: 'needed',
  messages: MESSAGES,
  run: (project) =>
    [...groupBy(project.packages, ({ installRoot }) => installRoot).values()].flatMap((members) =>
      migrateRoot(project, members),
    ),
};
