// Jest does not look for `x.ts` behind `./x.js`. A project that maps such imports one by one has to map the helpers too.
import type { Load } from '../../src/analysis/loads.js';
import { DataFiles } from '../../src/engine/data-edits.js';
import type { Edit } from '../../src/engine/edits.js';
import { dependencyNames } from '../../src/engine/manifest.js';
import { basename, dirname, isTypeScript, join } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { fileOf, keyOf, memberNamed, unwrap, valueUnder } from '../../src/engine/syntax/nodes.js';
import { nodesOf } from '../../src/engine/syntax/parse.js';
import { keepOnly, removeAll } from '../../src/engine/syntax/removal.js';
import { appendMembers, wrap } from '../../src/engine/syntax/rewrite.js';
import { quoted, styleAt } from '../../src/engine/syntax/style.js';
import { moduleGraphOf } from '../../src/mcp/module-graph.js';

const MAPPER = 'moduleNameMapper';

/** The specifiers of the helper module, and the entry that leads from them to its source. */
interface Mapping {
  specifiers: string[];
  pattern: string;
  target: string;
}

function isMapped({ specifiers }: Mapping, patterns: readonly string[]): boolean {
  const matches = (pattern: string, specifier: string): boolean => {
    try {
      return new RegExp(pattern).test(specifier);
    } catch {
      return false;
    }
  };
  return specifiers.every((specifier) => patterns.some((pattern) => matches(pattern, specifier)));
}

function inCode(source: ts.SourceFile, mapping: Mapping): Edit[] {
  const configs = nodesOf(source)
    .filter(ts.isObjectLiteralExpression)
    .filter((literal) => [MAPPER, 'preset', 'transform'].some((key) => memberNamed(literal, key)));
  if (configs.some((config) => memberNamed(config, 'resolver'))) return [];
  const style = styleAt(source);
  const entry = `${quoted(style, mapping.pattern)}: ${quoted(style, mapping.target)}`;
  const mappers = configs.flatMap((config) => valueUnder(config, MAPPER) ?? []);
  if (mappers.length === 0)
    return configs.flatMap((config) => appendMembers(config, config.properties, [`${MAPPER}: { ${entry} }`]));
  return mappers.flatMap((given) => {
    const mapper = unwrap(given);
    if (!ts.isObjectLiteralExpression(mapper))
      return ts.isCallExpression(mapper) ? wrap(given, '{ ...', `, ${entry} }`) : [];
    const patterns = mapper.properties.flatMap((member) => keyOf(member) ?? []);
    return isMapped(mapping, patterns) ? [] : appendMembers(mapper, mapper.properties, [entry]);
  });
}

function inManifest(project: Project, dir: string, config: unknown, mapping: Mapping): Edit[] {
  if (typeof config !== 'object' || !config || 'resolver' in config) return [];
  const mapper = MAPPER in config ? (config[MAPPER] as object) : undefined;
  if (isMapped(mapping, Object.keys(mapper ?? {}))) return [];
  const files = new DataFiles(project.texts);
  const manifest = files.get(join(dir, 'package.json'));
  if (mapper) manifest.set(['jest', MAPPER], mapping.pattern, mapping.target, true);
  else manifest.set(['jest'], MAPPER, { [mapping.pattern]: mapping.target }, true);
  return files.edits();
}

function entryFor(file: string): Omit<Mapping, 'specifiers'> {
  const name = basename(file).replace(/\.ts$/, '');
  return { pattern: `^(.+)/${name}[.]js$`, target: `$1/${name}.ts` };
}

const configsIn = (project: Project, dir: string): ts.SourceFile[] =>
  [...project.sources.values()].filter(
    ({ fileName }) => dirname(fileName) === dir && /^jest\..*config\b/.test(basename(fileName)),
  );

export function mapForJest(project: Project, file: string, loads: readonly Load[]): Edit[] {
  const { dir, manifest } = project.packageOf(file);
  if (!isTypeScript(file) || !dependencyNames(manifest).includes('jest')) return [];
  const graph = moduleGraphOf(project);
  const tests = graph.sources.filter(({ fileName }) => graph.isTest(fileName));
  const specifiers = loads
    .filter(({ node }) => tests.some(({ fileName }) => graph.reach(fileName).has(fileOf(node))))
    .flatMap(({ module }) => (module?.endsWith('.js') ? module : []));
  if (specifiers.length === 0) return [];
  const mapping = { specifiers, ...entryFor(file) };
  return [
    ...configsIn(project, dir).flatMap((source) => inCode(source, mapping)),
    ...inManifest(project, dir, manifest['jest'], mapping),
  ];
}

/** Takes out the entry of a module that goes, with a mapper that has no other. */
export function unmapForJest(project: Project, files: DataFiles, file: string): Edit[] {
  const { dir } = project.packageOf(file);
  const { pattern } = entryFor(file);
  const manifest = join(dir, 'package.json');
  if (project.texts.has(manifest)) files.get(manifest).remove(['jest', MAPPER], pattern);
  return configsIn(project, dir)
    .flatMap(nodesOf)
    .filter(ts.isPropertyAssignment)
    .filter((entry) => keyOf(entry) === pattern)
    .flatMap((entry) => {
      const mapper = entry.parent;
      const [other, ...more] = mapper.properties.filter((member) => member !== entry);
      if (other && more.length === 0 && ts.isSpreadAssignment(other)) return keepOnly(mapper, other.expression);
      return removeAll([!other && ts.isPropertyAssignment(mapper.parent) ? mapper.parent : entry]);
    });
}
