// Which npm packages each of the project's packages loads.
import { packageNameOf } from '../engine/manifest.js';
import { getOrCreate, groupBy, memoize } from '../engine/collections.js';
import { isCode } from '../engine/paths.js';
import type { Project } from '../engine/project.js';
import { ts } from '../engine/syntax/compiler.js';
import { fileOf } from '../engine/syntax/nodes.js';
import { nodesOf } from '../engine/syntax/parse.js';
import { NOT_CHECKED_OUT, type Package } from '../engine/workspace.js';
import { loadsOf } from '../analysis/loads.js';
import { embeddedScriptsOf, runStringsOf } from './embedded-code.js';
import { moduleGraphOf } from './module-graph.js';
import { V1, isV1, isV2 } from './sdk/routes.js';

export interface PackageUses {
  /** The specifiers that it loads or mocks, and for each whether only tests do. */
  modules: Map<string, { isTestOnly: boolean }>;
  /** Whether any of its files names a module of SDK v1. */
  usesV1: boolean;
  usesV2: boolean;
  isChanged: boolean;
}

const QUOTED_V1_MODULE = new RegExp(`['"\`]${V1}/`);

function namesV1(project: Project, file: string, text: string): boolean {
  const source = project.sources.get(file);
  if (!source || !text.includes(V1)) return QUOTED_V1_MODULE.test(text);
  return (
    loadsOf(source).some(({ module }) => module === V1) ||
    nodesOf(source).some(
      (node) =>
        (ts.isStringLiteralLike(node) || ts.isTemplateLiteralToken(node)) &&
        node.text.includes(`${V1}/`) &&
        !/\s|\*$/.test(node.text),
    )
  );
}

export const packageUsesOf = memoize((project: Project): ((owner: Package) => PackageUses) => {
  const graph = moduleGraphOf(project);
  const texts = [...project.texts, ...[...project.unreadable].map(([file, { text }]) => [file, text] as const)].filter(
    ([file]) => isCode(file),
  );
  const byPackage = groupBy(texts, ([file]) => project.packageOf(file));
  const embedding = [
    ...embeddedScriptsOf(project).flatMap(({ file, loads }) => (loads.some(({ module }) => isV1(module)) ? file : [])),
    ...runStringsOf(project).map(fileOf),
    ...[...project.unreadable].flatMap(([dir, { detail }]) => (detail === NOT_CHECKED_OUT ? dir : [])),
  ];
  return memoize((owner: Package) => {
    const files = byPackage.get(owner) ?? [];
    const modules = new Map<string, { isTestOnly: boolean }>();
    for (const [file] of files)
      for (const module of project.unreadable.has(file) ? [] : graph.modulesNamedBy(file))
        getOrCreate(modules, module, () => ({ isTestOnly: true })).isTestOnly &&= graph.isTest(file);
    return {
      modules,
      usesV1:
        files.some(([file, text]) => namesV1(project, file, text)) ||
        embedding.some((file) => project.packageOf(file) === owner),
      usesV2: [...modules.keys()].some(isV2),
      isChanged: files.some(
        ([file]) => project.texts.get(file) !== project.original.get(file) && !project.unreadable.has(file),
      ),
    };
  });
});

/** The loaded modules, grouped by package name. */
export function packagesLoadedBy({ modules }: PackageUses): Map<string, { isTestOnly: boolean }> {
  return new Map(
    [...groupBy(modules, ([module]) => packageNameOf(module))].map(([name, uses]) => [
      name,
      { isTestOnly: uses.every(([, { isTestOnly }]) => isTestOnly) },
    ]),
  );
}
