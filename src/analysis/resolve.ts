// From a module specifier to a file of the project, with no help from node_modules.
import { getOrCreate, groupBy, memoize } from '../engine/collections.js';
import { packageNameOf, isRecord, valueAt } from '../engine/manifest.js';
import { dirname, isWithin, join, relative } from '../engine/paths.js';
import type { Project } from '../engine/project.js';
import { compilerPaths, type CompilerPaths } from '../engine/tsconfig.js';
import type { Package } from '../engine/workspace.js';

const EXTENSIONS = ['.ts', '.tsx', '.mts', '.cts', '.js', '.jsx', '.mjs', '.cjs', '.d.ts'];
const EXTENSION = /(\.d)?\.[cm]?[jt]sx?$/;

const stringsIn = (value: unknown): string[] =>
  typeof value === 'string'
    ? [value]
    : isRecord(value) || Array.isArray(value)
      ? Object.values(value).flatMap(stringsIn)
      : [];

/** The targets of a map such as tsconfig's `paths` or package.json's `exports`, whose keys may hold one `*`. */
function mapped(patterns: unknown, specifier: string): string[] {
  return Object.entries(isRecord(patterns) ? patterns : {}).flatMap(([pattern, targets]) => {
    const [prefix = '', suffix] = pattern.split('*');
    if (suffix === undefined) return pattern === specifier ? stringsIn(targets) : [];
    if (!specifier.startsWith(prefix) || !specifier.endsWith(suffix)) return [];
    return stringsIn(targets).map((target) =>
      target.split('*').join(specifier.slice(prefix.length, specifier.length - suffix.length)),
    );
  });
}

/** The files that an import of a path may stand for. */
export const spellingsOf = (path: string): string[] => [
  path,
  ...[path.replace(EXTENSION, ''), join(path, 'index')].flatMap((stem) =>
    EXTENSIONS.map((extension) => stem + extension),
  ),
];

export interface Resolver {
  /** The paths at which a specifier is looked for. */
  candidates(from: string, specifier: string): string[];
  resolve(from: string, specifier: string): string | undefined;
  compilerPaths(owner: Package): CompilerPaths;
}

function createResolver(project: Project): Resolver {
  const configs = new Map<Package, CompilerPaths>();
  const pathsOf = (owner: Package): CompilerPaths =>
    getOrCreate(configs, owner, () => compilerPaths(project.texts, owner.dir));
  const byName = groupBy(project.packages, ({ manifest }) => manifest.name);
  const files = new Set([project.sources, project.unparsed, project.unreadable].flatMap((known) => [...known.keys()]));
  const exists = (file: string): boolean => files.has(file);
  const throughLink = (file: string): string[] =>
    [...project.links].flatMap(([link, real]) => (isWithin(file, link) ? real + file.slice(link.length) : []));
  const withExtension = (file: string): string | undefined =>
    exists(file) ? file : (spellingsOf(file).find(exists) ?? spellingsOf(file).flatMap(throughLink).find(exists));

  /** A path into a package's build output stands for the source that it is built from. */
  const fileAt = (target: string): string | undefined => {
    const direct = withExtension(target);
    if (direct) return direct;
    const owner = project.packageOf(target);
    const { outDir, rootDir = join(owner.dir, 'src') } = pathsOf(owner);
    const inner =
      outDir && isWithin(target, outDir)
        ? relative(outDir, target)
        : /^(?:dist|build|lib|out)\/(?:(?:esm|cjs)\/)?(.*)/.exec(relative(owner.dir, target))?.[1];
    return inner === undefined
      ? undefined
      : (withExtension(join(rootDir, inner)) ?? withExtension(join(owner.dir, inner)));
  };

  const inWorkspacePackage = (owner: Package, specifier: string): string[] => {
    const name = packageNameOf(specifier);
    const member = byName.get(name)?.find(({ installRoot }) => installRoot === owner.installRoot);
    if (!member) return [];
    const subpath = `.${specifier.slice(name.length)}`;
    const { exports } = member.manifest;
    const entries =
      subpath === '.'
        ? [
            ...stringsIn(valueAt(exports, '.') ?? exports),
            ...stringsIn([member.manifest['module'], member.manifest['main']]),
            'src/index',
            'index',
          ]
        : [...mapped(exports, subpath), subpath];
    return entries.map((entry) => join(member.dir, entry));
  };

  const candidates = (from: string, specifier: string): string[] => {
    if (/^\.\.?(\/|$)/.test(specifier)) return [join(dirname(from), specifier)];
    const owner = project.packageOf(from);
    const { baseUrl, aliases } = pathsOf(owner);
    return [
      ...mapped(aliases?.patterns, specifier).map((target) => join(baseUrl ?? aliases!.base, target)),
      ...mapped(owner.manifest['imports'], specifier).map((target) => join(owner.dir, target)),
      ...(baseUrl ? [join(baseUrl, specifier)] : []),
      ...inWorkspacePackage(owner, specifier),
      // Bundlers and frameworks define these in a config that is code, and so is not read.
      ...(/^[@~]\//.test(specifier) ? ['src', '.'].map((dir) => join(owner.dir, dir, specifier.slice(2))) : []),
    ];
  };

  const resolved = new Map<string, (string | undefined)[]>();
  return {
    resolve: (from, specifier) =>
      getOrCreate(resolved, `${from}\0${specifier}`, () => candidates(from, specifier).map(fileAt)).find(Boolean),
    candidates,
    compilerPaths: pathsOf,
  };
}

const resolversOf = memoize<Project['original'], Map<string, Resolver>>(() => new Map());

/** The stages of a migration share one, until a file is added. */
export const resolverOf = memoize((project: Project): Resolver => {
  const added = [...project.sources.keys()].filter((file) => !project.original.has(file));
  return getOrCreate(resolversOf(project.original), added.join('\0'), () => createResolver(project));
});
