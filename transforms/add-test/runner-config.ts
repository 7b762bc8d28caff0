// The options of a test runner that are written out as data. A config that is code is parsed, and never run.
import fs from 'node:fs';
import { parse as parseYaml } from 'yaml';
import { recurse, unique } from '../../src/engine/collections.js';
import { isRecord, parseJson, valueAt } from '../../src/engine/manifest.js';
import { isCode, join } from '../../src/engine/paths.js';
import { readText, withoutByteOrderMark } from '../../src/engine/read.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { keyOf, unwrap } from '../../src/engine/syntax/nodes.js';
import { nodesOf, parseSource } from '../../src/engine/syntax/parse.js';
import { bindingOf } from '../../src/engine/syntax/scopes.js';
import type { Runner, RunnerName } from './runner.js';

export type RunnerConfig = Record<string, unknown>;

const withEndings = (stem: string, ...more: string[]): string[] =>
  ['ts', 'mts', 'cts', 'js', 'mjs', 'cjs', ...more].map((ending) => `${stem}.${ending}`);

const CONFIG_FILES: Record<RunnerName, string[]> = {
  vitest: [...withEndings('vitest.config'), ...withEndings('vite.config')],
  jest: withEndings('jest.config', 'json'),
  mocha: withEndings('.mocharc', 'yaml', 'yml', 'jsonc', 'json'),
  ava: withEndings('ava.config'),
  'bun:test': ['bunfig.toml'],
  'node:test': [],
};

/** An object with one of these keys is the runner's config. */
const CONFIG_KEYS = /^(test|preset|transform|roots|rootDir|projects|test[A-Z]\w+|spec|extensions?|files)$/;

/** The values of a flag, as in `--config a` and `--config=a`. */
export const flagValuesOf = ({ args }: Runner, ...flags: string[]): string[] =>
  args.flatMap((arg, index) =>
    flags.flatMap((flag) =>
      arg === flag ? (args[index + 1] ?? []) : arg.startsWith(`${flag}=`) ? arg.slice(flag.length + 1) : [],
    ),
  );

/** What is computed is left out. */
const dataOf = (literal: ts.Node): unknown =>
  recurse<ts.Node, unknown>(literal, undefined, (given, inner) => {
    const node = unwrap(given);
    if (ts.isStringLiteralLike(node)) return node.text;
    if (ts.isSpreadElement(node)) return inner(node.expression);
    if (ts.isArrayLiteralExpression(node)) return unique(node.elements.flatMap((element) => inner(element) ?? []));
    if (ts.isObjectLiteralExpression(node))
      return Object.fromEntries(
        node.properties.filter(ts.isPropertyAssignment).map((member) => [keyOf(member), inner(member.initializer)]),
      );
    const declaration = ts.isIdentifier(node) ? bindingOf(node)?.declarations[0] : undefined;
    const value = declaration && ts.isVariableDeclaration(declaration) ? declaration.initializer : undefined;
    return value && inner(value);
  });

function dataInFile(file: string): unknown {
  const read = fs.statSync(file).isFile() ? readText(file) : undefined;
  if (typeof read !== 'string') return undefined;
  const text = withoutByteOrderMark(read);
  if (file.endsWith('.toml')) return { root: /^\[test\][^]*?^root\s*=\s*["'](.*?)["']/m.exec(text)?.[1] };
  try {
    if (!isCode(file)) return /\.ya?ml$/.test(file) ? parseYaml(text) : parseJson(text, file);
  } catch {
    return undefined;
  }
  const source = parseSource(file, text);
  const literal = ('defect' in source ? [] : nodesOf(source))
    .filter(ts.isObjectLiteralExpression)
    .filter(({ properties }) => properties.some((member) => CONFIG_KEYS.test(keyOf(member) ?? '')))
    .sort((a, b) => b.getWidth() - a.getWidth())[0];
  return literal && dataOf(literal);
}

/** Of several projects, the one that the script names, or else the first. */
function withProject(runner: Runner, config: RunnerConfig): RunnerConfig {
  const projects = [config['projects']]
    .flat()
    .map((project) => valueAt(project, 'test') ?? project)
    .filter(isRecord);
  const wanted = flagValuesOf(runner, '--project', '--selectProjects');
  const named = projects.filter(({ name, displayName }) => wanted.includes(String(name ?? displayName)));
  return { ...config, ...(named.find(({ name }) => /unit/.test(String(name))) ?? named[0] ?? projects[0]) };
}

export function configOf(runner: Runner): RunnerConfig {
  const { name, home } = runner;
  const given = flagValuesOf(runner, '--config', ...(name === 'vitest' || name === 'jest' ? ['-c'] : []));
  const file = [...given, ...CONFIG_FILES[name]].map((known) => join(home.dir, known)).find(fs.existsSync);
  const data = file === undefined ? home.manifest[name] : dataInFile(file);
  const config = name === 'vitest' ? valueAt(data, 'test') : data;
  return isRecord(config) ? withProject(runner, config) : {};
}
