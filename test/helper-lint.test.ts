// Each helper, as it is copied into a project, passes the strictest compiler and linters that the project may have.
import fs from 'node:fs';
import path from 'node:path';
import ts from 'typescript';
import { beforeAll, expect, test } from 'vitest';
import { installed } from './support/install.js';
import { biome, eslintProblems, type Problem } from './support/linters.js';
import { ROOT, migrate, type Files } from './support/projects.js';

const LIBRARY = JSON.parse(fs.readFileSync(path.join(ROOT, 'dist/helpers.json'), 'utf8'));
const VALUES = LIBRARY.flatMap(({ name, isType }) => (isType ? [] : name));
const WITH_OPTIONS = LIBRARY.flatMap(({ name, code }) => (code.includes('translation: Translation') ? name : []));
const OPTIONS = LIBRARY.find(({ name }) => name === 'Translation').code.match(/(?<=^ {2})\w+(?=\?)/gm);

const MANIFEST = {
  name: 'shop',
  type: 'module',
  dependencies: {
    '@modelcontextprotocol/client': '^2.6.0',
    '@modelcontextprotocol/server': '^2.6.0',
    zod: '^3.25.76',
    'zod-to-json-schema': '^3.25.2',
  },
};

async function moduleWith(extension: string, names: string[], options: string[], end = ';'): Promise<string> {
  const module = `'./mcp-compat.${extension.replace('t', 'j')}'`;
  const user = [
    '// MCP',
    extension === 'cjs' ? `const { ${names} } = require(${module})` : `import { ${names} } from ${module}`,
    `translateStdio(process.stdin, { ${options.map((name) => `${name}: 1`)} })`,
  ].join(`${end}\n`);
  const { after } = await migrate(
    {
      'package.json': JSON.stringify(MANIFEST),
      'tsconfig.json': '{ "compilerOptions": { "allowJs": true, "checkJs": true } }',
      [`src/a.${extension}`]: user + end,
      [`src/b.${extension}`]: user + end,
    },
    { only: ['helpers'], typeCheck: false },
  );
  return after[`src/mcp-compat.${extension}`];
}

let dir: string;
let files: string[];
let program: ts.Program;

beforeAll(async () => {
  const types = LIBRARY.flatMap(({ name, isType }) => (isType ? `type ${name}` : []));
  const variants: Files = {
    'all.ts': await moduleWith('ts', [...VALUES, ...types], OPTIONS),
    'all.js': await moduleWith('js', VALUES, OPTIONS),
    'no-option.ts': await moduleWith('ts', WITH_OPTIONS, [], ''),
    'no-semicolons.cjs': await moduleWith('cjs', VALUES, [], ''),
  };
  dir = installed({ 'package.json': JSON.stringify(MANIFEST), ...variants });
  files = Object.keys(variants).map((name) => path.join(dir, name));
  const { config } = ts.readConfigFile(path.join(ROOT, 'runtime/tsconfig.json'), ts.sys.readFile);
  const { options } = ts.convertCompilerOptionsFromJson(config.compilerOptions, dir);
  // `tsc -p runtime` holds `isolatedDeclarations`, which does not go with JavaScript.
  program = ts.createProgram(files, {
    ...options,
    isolatedDeclarations: false,
    verbatimModuleSyntax: false,
    allowJs: true,
    checkJs: true,
    typeRoots: [path.join(ROOT, 'node_modules/@types')],
  });
});

function described({ file, line, rule, message }: Problem): string {
  const code = fs.readFileSync(file, 'utf8').split('\n')[line - 1];
  return `${path.basename(file)}:${line} ${rule} ${message}\n${code}`;
}

test('the compiler accepts them, in JavaScript too', () => {
  const problems = files
    .map((file) => program.getSourceFile(file))
    .flatMap((source) => [...program.getSyntacticDiagnostics(source), ...program.getSemanticDiagnostics(source)])
    .map(({ file, start, code, messageText }) => ({
      file: file!.fileName,
      line: file!.getLineAndCharacterOfPosition(start!).line + 1,
      rule: `TS${code}`,
      message: ts.flattenDiagnosticMessageText(messageText, ' ').slice(0, 200),
    }));
  expect(problems.map(described)).toEqual([]);
});

test('typescript-eslint and unicorn accept them', () => {
  expect(eslintProblems(program, files).map(described)).toEqual([]);
});

test('Biome accepts them', () => {
  expect(biome(dir, ['lint', ...files]).map(described)).toEqual([]);
});

test('none turns a check off', () => {
  for (const file of files) expect(fs.readFileSync(file, 'utf8')).not.toMatch(/eslint-|biome-ignore|@ts-|[<{]any\b/);
});
