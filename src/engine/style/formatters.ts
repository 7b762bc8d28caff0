// The formatter that governs a file, read as data. A formatter's own lookup would run a JavaScript config or a plugin.
import picomatch from 'picomatch';
import type { Options } from 'prettier';
import semver from 'semver';
import { parse as parseYaml } from 'yaml';
import { isRecord, parseJsonObject, valueAt } from '../manifest.js';
import { ancestorsOf, dirname, isCode, join, relative } from '../paths.js';
import type { Project } from '../project.js';
import { LOCKFILES } from '../roots.js';
import { lintConfigOf, packagesAround, toolsFor } from './linters.js';
import type { Release } from './prettier.js';

export interface Formatter {
  /** Prettier's, which lay code out as Biome does too. */
  options: Options;
  /** Whether these are all of its options. The others are then taken from the code. */
  isComplete: boolean;
  release?: Release | undefined;
  /** A config that could not be read. */
  unread?: string;
}

type Data = Record<string, unknown>;

const PRETTIER_CONFIGS = [
  ...['', '.json', '.yaml', '.yml', '.json5', '.toml'].map((extension) => `.prettierrc${extension}`),
  ...['js', 'mjs', 'cjs', 'ts', 'mts', 'cts'].flatMap((extension) => [
    `.prettierrc.${extension}`,
    `prettier.config.${extension}`,
  ]),
];

/** As npm, Yarn, and pnpm and Bun write it. */
const lockedVersionsOf = (name: Release['name']): RegExp =>
  new RegExp(
    String.raw`(?:node_modules/${name}": \{\s*"version": "|^"?${name}@.*:\s+version:? "?|[\s"'/]${name}@)(\d+\.\d+\.\d+)`,
    'gm',
  );

function parseData(text: string | undefined): Data | undefined {
  for (const parse of [(json: string) => parseJsonObject(json, ''), parseYaml]) {
    try {
      const parsed: unknown = parse(text ?? '');
      return isRecord(parsed) ? parsed : undefined;
    } catch {
      // It may be of the other format.
    }
  }
  return undefined;
}

const asList = (value: unknown): unknown[] => [value ?? []].flat();

function matches(globs: unknown, dir: string, file: string): boolean {
  const given = asList(globs).filter((glob): glob is string => typeof glob === 'string' && /[^!]/.test(glob));
  const isMatch = (glob: string): boolean =>
    picomatch.isMatch(relative(dir, file), glob.replace(/^!+/, ''), { basename: !glob.includes('/'), dot: true });
  const last = given.findLast(isMatch);
  return last !== undefined && !last.startsWith('!');
}

const defined = (options: Data): Options =>
  Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));

function editorConfigFor({ original }: Project, file: string): Options {
  const settings: Record<string, string> = {};
  for (const dir of ancestorsOf(dirname(file)).reverse()) {
    for (const section of original
      .get(join(dir, '.editorconfig'))
      ?.split(/^[ \t]*\[/m)
      .slice(1) ?? []) {
      if (!matches(/^\/?(.*)\]/.exec(section)?.[1], dir, file)) continue;
      for (const [, key, value] of section.toLowerCase().matchAll(/^[ \t]*(\w+)[ \t]*=[ \t]*(\w+)/gm))
        settings[key!] = value!;
    }
  }
  return defined({
    useTabs: settings['indent_style'] && settings['indent_style'] === 'tab',
    tabWidth: Number(settings['indent_size']) || Number(settings['tab_width']) || undefined,
    printWidth: Number(settings['max_line_length']) || undefined,
  });
}

function prettierIn(project: Project, dir: string, file: string): Formatter | undefined {
  const inManifest = project.packages.find((found) => found.dir === dir)?.manifest['prettier'];
  const path = inManifest
    ? join(dir, 'package.json')
    : PRETTIER_CONFIGS.map((name) => join(dir, name)).find((name) => project.original.has(name));
  if (!path) return undefined;
  const text = project.original.get(path) ?? '';
  const config = inManifest ?? (isCode(path) ? undefined : text.trim() === '' ? {} : parseData(text));
  if (!isRecord(config)) {
    const width = /\bprintWidth\b\W+(\d+)/.exec(text)?.[1];
    return { options: width ? { printWidth: Number(width) } : {}, isComplete: false, unread: path };
  }
  const overrides = asList(config['overrides'])
    .filter(isRecord)
    .filter(({ files, excludeFiles }) => matches(files, dir, file) && !matches(excludeFiles, dir, file));
  return { options: Object.assign({}, config, ...overrides.map(({ options }) => options)), isComplete: true };
}

/** The last release of each major version, or a number above it. */
const LAST_RELEASES = { prettier: ['2.8.8', '3.99.0'], '@biomejs/biome': ['1.9.4', '2.99.0'] };

/** The release in the lockfile, or else the newest that the range may stand for. */
function releaseOf(name: Release['name'], project: Project, file: string): Release | undefined {
  const range = packagesAround(project, file)
    .flatMap(({ manifest }) => manifest.devDependencies?.[name] ?? manifest.dependencies?.[name] ?? [])
    .at(-1);
  const { installRoot } = project.packageOf(file);
  const locked = LOCKFILES.flatMap((lockfile) => [
    ...(project.original.get(join(installRoot, lockfile)) ?? '').matchAll(lockedVersionsOf(name)),
  ]).map(([, version]) => version!);
  const candidates = locked.length > 0 ? locked : [semver.coerce(range)?.version ?? [], LAST_RELEASES[name]].flat();
  const version = semver.maxSatisfying(candidates, semver.validRange(range) ?? '*');
  return version === null ? undefined : { name, version };
}

/** Undefined for a config that is not in the project. */
function biomeLayersOf(project: Project, path: string, file: string, depth = 0): (Data | undefined)[] {
  const config = depth < 5 ? parseData(project.original.get(path)) : undefined;
  if (!config) return [undefined];
  const dir = dirname(path);
  const bases = asList(config['extends']).map((name) =>
    name === '//'
      ? ancestorsOf(dirname(dir))
          .map((above) => biomeConfigIn(project, above))
          .find(Boolean)
      : join(dir, String(name)),
  );
  const overrides = asList(config['overrides'])
    .filter(isRecord)
    .filter(({ includes, include }) => matches(includes ?? include, dir, file));
  return [...bases.flatMap((base) => biomeLayersOf(project, base ?? '', file, depth + 1)), config, ...overrides];
}

const biomeConfigIn = ({ original }: Project, dir: string): string | undefined =>
  ['biome.json', 'biome.jsonc'].map((name) => join(dir, name)).find((name) => original.has(name));

function biomeIn(project: Project, dir: string, file: string): Formatter | undefined {
  const path = biomeConfigIn(project, dir);
  if (!path) return undefined;
  const layers = biomeLayersOf(project, path, file);
  const settings: Data = Object.assign(
    {},
    ...layers.map((layer) => valueAt(layer, 'formatter')),
    ...layers.map((layer) => valueAt(layer, 'javascript', 'formatter')),
  );
  if (settings['enabled'] === false) return undefined;
  const is = (key: string, value: string): boolean | undefined =>
    key in settings ? settings[key] === value : undefined;
  const options = defined({
    useTabs: is('indentStyle', 'tab'),
    tabWidth: settings['indentWidth'] ?? settings['indentSize'],
    printWidth: settings['lineWidth'],
    singleQuote: is('quoteStyle', 'single'),
    semi: is('semicolons', 'always'),
    trailingComma: settings['trailingCommas'] ?? settings['trailingComma'],
    arrowParens: is('arrowParentheses', 'asNeeded') ? 'avoid' : undefined,
    bracketSpacing: settings['bracketSpacing'],
    quoteProps: is('quoteProperties', 'preserve') ? 'preserve' : undefined,
  });
  const release = releaseOf('@biomejs/biome', project, file);
  if (layers.includes(undefined)) return { options, release, isComplete: false, unread: path };
  const { useTabs = true } = editorConfigFor(project, file);
  return { options: { useTabs, ...options }, release, isComplete: true };
}

export function formatterFor(project: Project, file: string): Formatter | undefined {
  const configured = ancestorsOf(dirname(file))
    .map((dir) => prettierIn(project, dir, file) ?? biomeIn(project, dir, file))
    .find(Boolean);
  if (!configured && !toolsFor(project, file).includes('prettier')) return undefined;
  const { options = {}, release = releaseOf('prettier', project, file) } = configured ?? {};
  const defaults: Options =
    release?.name === 'prettier' && release.version.startsWith('2.') && !configured?.unread
      ? { trailingComma: 'es5' }
      : {};
  return {
    isComplete: false,
    ...configured,
    release,
    options: { ...defaults, ...editorConfigFor(project, file), ...options },
  };
}

function dprintWidthFor({ original }: Project, file: string): number | undefined {
  const config = ancestorsOf(dirname(file))
    .flatMap((dir) => ['dprint.json', 'dprint.jsonc', '.dprint.json', '.dprint.jsonc'].map((name) => join(dir, name)))
    .map((name) => parseData(original.get(name)))
    .find(Boolean);
  return config && (Number(valueAt(config, 'typescript', 'lineWidth') ?? config['lineWidth']) || 120);
}

/** The width that a linter, dprint or an editor allows a line. */
export function lineLimitFor(project: Project, file: string): number | undefined {
  const rule = /max-len['"]?\s*:\s*\[\s*['"]?(?:error|warn|[12])['"]?\s*,\s*(?:\{[^}]*?\bcode['"]?\s*:\s*)?(\d+)/;
  const config = lintConfigOf(project, file);
  const preset = /airbnb/.test(config) && !config.includes('max-len') ? 100 : undefined;
  return (
    Number(rule.exec(config)?.[1]) ||
    (preset ?? dprintWidthFor(project, file) ?? editorConfigFor(project, file).printWidth)
  );
}
