// The strictest linters that users' projects have, run on many projects at once.
import { spawnSync } from 'node:child_process';
import path from 'node:path';
import js from '@eslint/js';
import { Linter } from 'eslint';
import unicorn from 'eslint-plugin-unicorn';
import type ts from 'typescript';
import tseslint from 'typescript-eslint';
import { ROOT } from './projects.js';

export interface Problem {
  file: string;
  line: number;
  rule: string;
  message: string;
}

/** JavaScript is linted without its types, as typescript-eslint advises. */
export function eslintProblems(program: ts.Program, files: readonly string[]): Problem[] {
  const config = tseslint.config(
    js.configs.recommended,
    unicorn.configs.recommended,
    { rules: { 'no-undef': 'off', 'unicorn/filename-case': 'off' }, linterOptions: { noInlineConfig: true } },
    {
      files: ['**/*.ts'],
      extends: [tseslint.configs.strictTypeChecked],
      languageOptions: { parserOptions: { programs: [program] } },
    },
    // These are about the project's choice of a module format.
    { files: ['**/*.cjs'], rules: { 'unicorn/prefer-module': 'off' } },
  );
  const linter = new Linter({ cwd: path.parse(files[0]).root });
  return files.flatMap((file) =>
    linter
      .verify(program.getSourceFile(file)!.text, config, file)
      .map(({ line, ruleId, message }) => ({ file, line, rule: ruleId ?? 'syntax', message })),
  );
}

export function biome(cwd: string, args: readonly string[]): Problem[] {
  const program = path.join(ROOT, 'node_modules/@biomejs/biome/bin/biome');
  const { stdout, stderr, status } = spawnSync(
    process.execPath,
    [program, ...args, '--reporter=github', '--max-diagnostics=none'],
    { cwd, encoding: 'utf8' },
  );
  const problems = [...stdout.matchAll(/^::\w+ title=(.*?),file=(.*?),line=(\d+).*?::(.*)/gm)].map(
    ([, rule, file, line, message]) => ({ file: path.resolve(cwd, file), line: Number(line), rule, message }),
  );
  if (status !== 0 && problems.length === 0) throw new Error(stderr);
  return problems;
}
