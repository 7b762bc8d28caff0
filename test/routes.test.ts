import path from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { METHOD_OF_SCHEMA, V2_VERSIONS, routesOf } from '../dist/src/mcp/sdk/routes.js';
import { V1_EXPORTS } from '../dist/src/mcp/sdk/v1-exports.js';
import { helpersFor } from '../dist/src/mcp/helper-library.js';
import { ROOT, readFiles } from './support/projects.js';

const v1Modules = [...new Set(V1_EXPORTS.map(({ module }) => `@modelcontextprotocol/sdk/${module}.js`))];
const entriesOf = (home: string) =>
  (home === 'either' ? ['server', 'client'] : ['none', 'helpers'].includes(home) ? [] : [home]).map(
    (entry) => `@modelcontextprotocol/${entry}`,
  );
const v2Modules = [...new Set(V1_EXPORTS.flatMap(({ home }) => entriesOf(home)))];

const options = { module: ts.ModuleKind.NodeNext, skipLibCheck: true, types: [] };
const fileOf = (module: string) =>
  ts.resolveModuleName(module, path.join(ROOT, 'index.ts'), options, ts.sys, undefined, undefined, ts.ModuleKind.ESNext)
    .resolvedModule!.resolvedFileName;
const program = ts.createProgram([...v1Modules, ...v2Modules].map(fileOf), options);
const checker = program.getTypeChecker();
const exportsOf = (module: string) =>
  checker
    .getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(fileOf(module))!)!)
    .map(({ name }) => name);

test.each(v1Modules)('every export of %s has a route, and the route leads to a real export', (module) => {
  const routes = routesOf(module);
  expect(exportsOf(module).filter((name) => !routes.has(name))).toEqual([]);
  const isMissing = ({ home, name }) =>
    home === 'helpers'
      ? helpersFor([name]).length === 0
      : entriesOf(home).some((entry) => !exportsOf(entry).includes(name));
  expect([...routes.values()].filter(isMissing)).toEqual([]);
});

test('every declaration of the helper library is found by its name', () => {
  const names = Object.entries(readFiles(path.join(ROOT, 'runtime')))
    .filter(([file]) => file.endsWith('.ts'))
    .flatMap(([file, text]) => ts.createSourceFile(file, text, ts.ScriptTarget.Latest).statements)
    .filter((statement) => !ts.isImportDeclaration(statement))
    .map((statement) => (statement.declarationList?.declarations[0] ?? statement).name.text);
  expect(
    helpersFor(names)
      .map(({ name }) => name)
      .sort(),
  ).toEqual([...new Set(names)].sort());
});

test('each schema stands for the method that SDK v1 gave it', async () => {
  const types = await import('@modelcontextprotocol/sdk/types.js');
  expect([...METHOD_OF_SCHEMA.keys()].map((name) => types[name].shape.method.value)).toEqual([
    ...METHOD_OF_SCHEMA.values(),
  ]);
});

test('the versions that users get are the ones that the tests run', () => {
  const installed = Object.keys(V2_VERSIONS).map((name) => [
    name,
    JSON.parse(ts.sys.readFile(path.join(ROOT, 'node_modules', name, 'package.json'))!).version,
  ]);
  expect(Object.fromEntries(installed)).toEqual(V2_VERSIONS);
});
