// Which files load which, and so which have to move to SDK v2 together.
import { closure, getOrCreate, memoize, unique } from '../engine/collections.js';
import { dirname, isCode, isWithin, join } from '../engine/paths.js';
import type { Project } from '../engine/project.js';
import { ts } from '../engine/syntax/compiler.js';
import { descendants } from '../engine/syntax/nodes.js';
import { pastedRangeOf } from '../engine/syntax/parse.js';
import { filesMovingWith, isFrameworkOnV1 } from './sdk/framework-releases.js';
import { hasHelperName, isHelperModule } from './helper-module.js';
import { loadsOf, type Load } from '../analysis/loads.js';
import { modulesNamedIn } from '../analysis/named-modules.js';
import { resolverOf } from '../analysis/resolve.js';
import { isHost } from './sdk/frameworks.js';
import { isSdk, isV1 } from './sdk/routes.js';
import { REGISTRATION } from './sdk/uses-mcp.js';
import { looksLikeTest } from '../analysis/test-files.js';

export interface ModuleGraph {
  /** The project's own code: every source but the helper modules that an earlier run wrote. */
  sources: readonly ts.SourceFile[];
  /** Those that load the SDK, directly or not, all that they load, and their tests. No SDK object gets to the others. */
  sdkSources: readonly ts.SourceFile[];
  /** Whether it loads the SDK, a host or the helpers, directly or not. */
  loadsSdk(file: string): boolean;
  /** The files that a load may stand for. More than one when its specifier is computed. */
  targetsOf(load: Load): readonly string[];
  modulesNamedBy(file: string): readonly string[];
  /** The file and all that it loads, directly or not. */
  reach(file: string): ReadonlySet<string>;
  isTest(file: string): boolean;
  /** The files that can hand SDK objects to this one or get them from it, with their tests. */
  groupOf(file: string): readonly string[];
  /** Whether any file of its group is on SDK v1. */
  usesV1(file: string): boolean;
}

/** JavaScript that registers on a parameter need not name the SDK. If nothing loads it, it goes with the server whose files it loads. */
function attachUnimportedFiles(
  unimported: readonly string[],
  imports: Map<string, string[]>,
  namesSdk: (file: string) => boolean,
): void {
  const loadedBy = (file: string): string[] => [...closure([file], (from) => imports.get(from) ?? [])];
  for (const plugin of unimported) {
    const loaded = new Set(loadedBy(plugin));
    if ([...loaded].some(namesSdk)) continue;
    const host = [...imports.keys()].find((file) => namesSdk(file) && loadedBy(file).some((own) => loaded.has(own)));
    if (host) imports.set(host, [...imports.get(host)!, plugin]);
  }
}

export const moduleGraphOf = memoize((project: Project): ModuleGraph => {
  const { resolve } = resolverOf(project);
  const sources = [...project.sources.values()].filter((source) => !isHelperModule(source));
  const named = new Map<string, string[]>([
    ...[...project.sources.values()].map((source): [string, string[]] => [
      source.fileName,
      loadsOf(source).flatMap(({ module }) => module ?? []),
    ]),
    ...[...project.unreadable]
      .filter(([file]) => isCode(file))
      .map(([file, { text }]): [string, string[]] => [file, modulesNamedIn(text)]),
  ]);
  const imports = new Map(
    [...named].map(([file, modules]) => [file, modules.flatMap((module) => resolve(file, module) ?? [])]),
  );
  const tests = new Set(
    [...named].filter(([file, modules]) => looksLikeTest(project, file, modules)).map(([file]) => file),
  );
  // A tool in `src/tools/test/` is no test if the server loads it.
  for (const file of closure(
    [...named.keys()].filter((name) => !tests.has(name)),
    (name) => imports.get(name) ?? [],
  ))
    tests.delete(file);

  const loadedByName = new Set([...imports].flatMap(([file, loaded]) => (tests.has(file) ? [] : loaded)));
  const plugins = sources
    .filter(
      (source) => !loadedByName.has(source.fileName) && !tests.has(source.fileName) && /\bexports?\b/.test(source.text),
    )
    .map(({ fileName }) => fileName);
  const targetsOf = memoize(({ node, specifier, module }: Load): string[] => {
    const from = node.getSourceFile().fileName;
    if (module !== undefined) return [resolve(from, module) ?? []].flat();
    if (tests.has(from)) return [];
    const prefix = descendants(specifier).flatMap((part) =>
      ts.isTemplateHead(part) || ts.isStringLiteralLike(part) ? (/^\.\.?\/(.*\/)?/.exec(part.text)?.[0] ?? []) : [],
    )[0];
    const dir = prefix ? join(dirname(from), prefix, '.') : project.packageOf(from).dir;
    return (prefix ? sources.map(({ fileName }) => fileName) : plugins).filter(
      (file) => file !== from && !tests.has(file) && isWithin(file, dir),
    );
  });
  for (const source of sources)
    for (const load of loadsOf(source))
      if (load.module === undefined)
        imports.set(source.fileName, [...imports.get(source.fileName)!, ...targetsOf(load)]);

  const unimported = plugins.filter((file) => REGISTRATION.test(project.texts.get(file)!));
  attachUnimportedFiles(unimported, imports, (file) => !tests.has(file) && (named.get(file)?.some(isSdk) ?? false));

  const importers = new Map<string, string[]>();
  for (const [file, loaded] of imports)
    for (const target of loaded) getOrCreate(importers, target, () => []).push(file);
  const loadersOf = (isWanted: (module: string) => boolean): Set<string> =>
    closure(
      [...named.keys()].filter((file) => named.get(file)!.some(isWanted)),
      (file) => importers.get(file) ?? [],
    );
  const usesSdk = loadersOf((module) => isSdk(module) || isHost(module));
  const usesHelpers = closure(
    [...loadersOf(hasHelperName), ...sources.filter(pastedRangeOf).map(({ fileName }) => fileName)],
    (file) => importers.get(file) ?? [],
  );
  const groups = new Map<string, string[]>();
  const reaches = new Map<string, Set<string>>();
  const reach = (file: string): Set<string> =>
    getOrCreate(reaches, file, () => closure([file], (from) => imports.get(from) ?? []));

  /** A file that knows nothing of the SDK belongs to the groups that load it, but does not join them to each other. */
  const groupOf = (file: string): string[] => {
    const known = groups.get(file);
    if (known) return known;
    const isPlainTest = tests.has(file) && !usesSdk.has(file);
    const linked = closure(isPlainTest ? [...reach(file)].filter((tested) => !tests.has(tested)) : [file], (from) => [
      ...(importers.get(from) ?? []),
      ...(imports.get(from) ?? []).filter((target) => usesSdk.has(target)),
      ...filesMovingWith(project, from),
    ]);
    const loaded = closure(linked, (from) => imports.get(from) ?? []);
    const tested = closure(loaded, (from) =>
      (importers.get(from) ?? []).filter((importer) => tests.has(importer) && !usesSdk.has(importer)),
    );
    const group = unique([file, ...tested]);
    for (const member of usesSdk.has(file) ? [...linked].filter((other) => usesSdk.has(other)) : [file])
      groups.set(member, group);
    return group;
  };

  const namesV1 = memoize((group: readonly string[]) =>
    group.some((file) =>
      named.get(file)?.some((module) => isV1(module) || (isHost(module) && isFrameworkOnV1(project, file, module))),
    ),
  );

  const loadedBySdkCode = closure(usesSdk, (file) => imports.get(file) ?? []);
  const nearSdk = closure(
    closure(loadedBySdkCode, (file) => (importers.get(file) ?? []).filter((importer) => tests.has(importer))),
    (file) => imports.get(file) ?? [],
  );

  return {
    sdkSources: sources.filter(({ fileName }) => nearSdk.has(fileName)),
    loadsSdk: (file) => usesSdk.has(file) || usesHelpers.has(file),
    usesV1: (file) => namesV1(groupOf(file)),
    sources,
    targetsOf,
    modulesNamedBy: (file) => named.get(file) ?? modulesNamedIn(project.unparsed.get(file) ?? ''),
    reach,
    isTest: (file) => tests.has(file),
    groupOf,
  };
});
