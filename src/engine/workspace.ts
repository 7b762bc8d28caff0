import fs from 'node:fs';
import { globbySync } from 'globby';
import { closure, groupBy, unique } from './collections.js';
import { deploymentKindOf } from './deployment-files.js';
import { MigrationError, messageOf } from './errors.js';
import { dependencyNames, parseJsonObject, type Manifest } from './manifest.js';
import { ancestorsOf, basename, dirname, extname, isCode, isWithin, join, relative, toPosix } from './paths.js';
import { byCodeUnit } from './plan.js';
import { BYTE_ORDER_MARK, readText, startsAsScript, withoutByteOrderMark, type Unreadable } from './read.js';
import { LOCKFILES, installRootOf, isPackage, resolveTarget, rootOf } from './roots.js';
import { compilerPaths } from './tsconfig.js';

export interface Package {
  dir: string;
  /** Empty when the folder has no package.json. */
  manifest: Manifest;
  installRoot: string;
  /** Whether this run may change it. */
  selected: boolean;
}

/** What was on disk, read once. Texts have no byte-order mark. */
export interface Workspace {
  cwd: string;
  targets: string[];
  packages: Package[];
  texts: Map<string, string>;
  withByteOrderMark: Set<string>;
  unreadable: Map<string, Unreadable>;
  /** Each symbolic link, with where it leads. */
  links: Map<string, string>;
  /** The paths whose content cannot be seen, each with the reason. */
  closed: Map<string, string>;
  packageOf(file: string): Package;
}

const MAX_LOCKFILE_BYTES = 64 * 1024 * 1024;
const CONFIGURATION =
  /^((package|manifest)\.json|[jt]sconfig.*\.json|deno\.jsonc?|.*\.config\.json|\.prettierrc.*|\.eslintrc(\.json)?|\.oxlintrc\.json|\.editorconfig|\.?(biome|dprint)\.jsonc?|makefile|justfile|dockerfile.*|.*\.dockerfile|.*\.(ya?ml|sh|patch|snap(shot)?|vue|svelte|astro))$/i;
/** These show which package manager a project uses. What they hold does not matter. */
const MARKERS = ['bun.lockb', 'bunfig.toml', '.yarnrc'];
const NEVER_SOURCE = ['**/node_modules', '**/.git', '**/.yarn', '**/.pnp.*', '**/.next', '**/.wrangler', '**/*.min.js'];

export const isLockfile = (file: string): boolean => LOCKFILES.includes(basename(file));

/** Whether a change to it calls for an install. */
export const declaresDependencies = (file: string): boolean =>
  ['package.json', 'pnpm-workspace.yaml', '.yarnrc.yml'].includes(basename(file));

export const isWranglerConfig = (file: string): boolean => /^wrangler\b.*\.(toml|jsonc?)$/i.test(basename(file));

const isWanted = (file: string): boolean =>
  isCode(file) ||
  isLockfile(file) ||
  isWranglerConfig(file) ||
  CONFIGURATION.test(basename(file)) ||
  deploymentKindOf(file) !== undefined;

interface Tree extends Pick<Workspace, 'links' | 'closed'> {
  files: Map<string, string | Unreadable>;
}

function readLink(link: string, root: string, { files, links, closed }: Tree): void {
  if (!fs.existsSync(link)) {
    if (isCode(link) || extname(link) === '') closed.set(link, 'is a link that leads nowhere');
    return;
  }
  const real = toPosix(fs.realpathSync(link));
  const isFolder = fs.statSync(real).isDirectory();
  if (!isFolder && !isWanted(link)) return;
  links.set(link, real);
  // A link within the tree is a second name for a file that is read anyway.
  if (isWithin(real, root)) return;
  const found = fs.statSync(real).isFile() ? readText(real) : '';
  const text = typeof found === 'string' ? found : found.text;
  files.set(link, { defect: 'outside-link', detail: 'is a link that leaves the project', text });
}

export const NOT_CHECKED_OUT = 'is a submodule that is not checked out';

function whyClosed(dir: string, submodules: readonly string[]): string | undefined {
  try {
    fs.accessSync(dir, fs.constants.R_OK | fs.constants.X_OK);
  } catch (error) {
    return `cannot be read (${messageOf(error)})`;
  }
  return submodules.includes(dir) && fs.readdirSync(dir).length === 0 ? NOT_CHECKED_OUT : undefined;
}

function submodulesAround(root: string): string[] {
  const file = ancestorsOf(root)
    .map((dir) => join(dir, '.gitmodules'))
    .find(fs.existsSync);
  const text = file && readText(file);
  if (!file || typeof text !== 'string') return [];
  return Array.from(text.matchAll(/^\s*path\s*=\s*"?(.*?)"?\s*$/gim), ([, path]) => join(dirname(file), path!, '.'));
}

/** The rest of an .npmrc may be credentials, which no plan should hold. */
const engineSettingsIn = (text: string | Unreadable): string =>
  typeof text === 'string' ? (text.match(/^\s*engine-strict\b.*/gim) ?? []).join('\n') : '';

function readFile(file: string): string | Unreadable | undefined {
  if (MARKERS.includes(basename(file))) return '';
  if (basename(file) === '.npmrc') return engineSettingsIn(readText(file));
  if (isLockfile(file)) return readText(file, MAX_LOCKFILE_BYTES);
  return isWanted(file) || (extname(file) === '' && startsAsScript(file)) ? readText(file) : undefined;
}

function readTree(root: string, tree: Tree): void {
  // `**` matches no line break, and `*` does.
  const entries = globbySync('**/*', {
    cwd: root,
    dot: true,
    onlyFiles: false,
    objectMode: true,
    followSymbolicLinks: false,
    suppressErrors: true,
    ignore: NEVER_SOURCE,
    ignoreFiles: '**/.gitignore',
  });
  const submodules = submodulesAround(root);
  for (const { path, dirent } of entries.sort((a, b) => byCodeUnit(a.path, b.path))) {
    const file = join(root, path);
    if (dirent.isDirectory() && /[\r\n\u2028\u2029]/.test(path))
      throw new MigrationError(
        `The folder ${file} has a line break in its name, and cannot be read. Rename it, or list it in .gitignore.`,
      );
    if (dirent.isSymbolicLink()) readLink(file, root, tree);
    const reason = dirent.isDirectory() ? whyClosed(file, submodules) : undefined;
    if (reason) tree.closed.set(file, reason);
    const found = dirent.isFile() ? readFile(file) : undefined;
    if (found !== undefined) tree.files.set(file, found);
  }
}

function findPackages(
  roots: string[],
  { texts, unreadable }: Pick<Workspace, 'texts' | 'unreadable'>,
): Map<string, Package> {
  const manifests = new Map<string, Manifest>(roots.map((root) => [root, {}]));
  for (const [file, text] of texts) {
    if (basename(file) !== 'package.json') continue;
    try {
      const manifest = parseJsonObject(text, 'package.json');
      if (isPackage(dirname(file), manifest)) manifests.set(dirname(file), manifest);
    } catch (error) {
      manifests.set(dirname(file), {});
      texts.delete(file);
      unreadable.set(file, {
        defect: 'syntax-error',
        detail: messageOf(error).replace(/^package\.json |\.$/g, ''),
        text,
      });
    }
  }
  return new Map(
    [...manifests].map(([dir, manifest]) => [dir, { dir, manifest, installRoot: installRootOf(dir), selected: false }]),
  );
}

/** Compiler output that is not ignored by git is still no source, unless the user points at it. */
function dropBuildOutput(workspace: Workspace): void {
  const { texts, unreadable, targets } = workspace;
  const outputs = new Set(
    workspace.packages
      .flatMap(({ dir }) => {
        const conventional = fs.existsSync(join(dir, 'src')) ? [join(dir, 'dist'), join(dir, 'coverage')] : [];
        const { outDir } = compilerPaths(texts, dir);
        return outDir && !isWithin(dir, outDir) ? [outDir, ...conventional] : conventional;
      })
      .filter((output) => !targets.some((target) => isWithin(target, output))),
  );
  for (const files of [texts, unreadable])
    for (const file of files.keys()) if (ancestorsOf(dirname(file)).some((dir) => outputs.has(dir))) files.delete(file);
}

/** The packages at the given paths, and those of their monorepo that would stop building if they moved alone. */
function select(workspace: Workspace, concerns: (text: string) => boolean): void {
  const { packages, targets, texts, packageOf } = workspace;
  const concerned = new Set(
    [...texts].filter(([file, text]) => isCode(file) && concerns(text)).map(([file]) => packageOf(file)),
  );
  const byName = groupBy(concerned, ({ installRoot, manifest }) => `${installRoot} ${manifest.name}`);
  const links = [...concerned].flatMap((user) =>
    dependencyNames(user.manifest)
      .flatMap((name) => byName.get(`${user.installRoot} ${name}`) ?? [])
      .flatMap((used) => [
        { from: user, to: used },
        { from: used, to: user },
      ]),
  );
  const linksFrom = groupBy(links, ({ from }) => from);
  const named = [
    ...targets.map(packageOf),
    ...packages.filter(({ dir }) => targets.some((target) => isWithin(dir, target))),
  ];
  for (const found of closure(named, (from) => linksFrom.get(from)?.map(({ to }) => to) ?? [])) found.selected = true;
}

/** `concerns` tells from a file's text whether the migration is about it. */
export function readWorkspace(cwd: string, paths: readonly string[], concerns: (text: string) => boolean): Workspace {
  const targets = paths.map((given) => resolveTarget(cwd, given));
  const roots = unique(targets.map(rootOf));
  const texts = new Map<string, string>();
  const unreadable = new Map<string, Unreadable>();
  const withByteOrderMark = new Set<string>();
  const tree: Tree = { files: new Map(), links: new Map(), closed: new Map() };
  for (const root of roots) readTree(root, tree);
  for (const [file, found] of tree.files) {
    if (typeof found !== 'string') unreadable.set(file, found);
    else {
      texts.set(file, withoutByteOrderMark(found));
      if (found.startsWith(BYTE_ORDER_MARK)) withByteOrderMark.add(file);
    }
  }
  const packages = findPackages(roots, { texts, unreadable });
  const packageOf = (file: string): Package =>
    packages.get(ancestorsOf(file).find((dir) => packages.has(dir)) ?? roots[0]!)!;
  const workspace = {
    cwd: resolveTarget(cwd, '.'),
    targets,
    packages: [...packages.values()],
    texts,
    withByteOrderMark,
    unreadable,
    links: tree.links,
    closed: tree.closed,
    packageOf,
  };
  dropBuildOutput(workspace);
  select(workspace, concerns);
  return workspace;
}

/** A path as the user would type it. */
export const shown = (workspace: Pick<Workspace, 'cwd'>, file: string): string => relative(workspace.cwd, file) || '.';
