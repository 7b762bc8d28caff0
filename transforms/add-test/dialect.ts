// How the project writes its tests: language, module kind, and the runner's functions.
import { hasCompilerFlag } from '../../src/analysis/compiler/builds.js';
import { rangeOf } from '../../src/analysis/versions.js';
import { isTypeScript } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { hasLinter } from '../../src/engine/style/linters.js';
import type { Package } from '../../src/engine/workspace.js';
import type { Placement } from './placement.js';
import type { Runner } from './runner.js';
import type { Dialect } from './test-text.js';

function usesImports(owner: Package, runner: Runner, { file, example }: Placement): boolean {
  if (isTypeScript(file) || file.endsWith('.mjs') || runner.name === 'vitest') return true;
  if (file.endsWith('.cjs')) return false;
  return example === undefined ? owner.manifest['type'] === 'module' : /^import\b/m.test(example);
}

export function dialectOf(project: Project, owner: Package, runner: Runner, placement: Placement): Dialect {
  const { file, example } = placement;
  const { name } = runner;
  const isTyped = isTypeScript(file);
  const importsRunner =
    example === undefined
      ? name === 'jest' && isTyped && rangeOf(project, owner, '@types/jest') === undefined
      : /\b(describe|it|test)\b[^;]*['"](@jest\/globals|mocha)['"]/.test(example);
  const handlesPromise =
    example === undefined ? isTyped && hasLinter(project, file) : /^(void|await) (describe|it|test)\(/m.test(example);
  return {
    runner: name,
    types: isTyped ? 'typescript' : hasCompilerFlag(project, file, 'checkJs') ? 'jsdoc' : 'none',
    modules: usesImports(owner, runner, placement) ? 'esm' : 'commonjs',
    testFunction: name === 'mocha' || /^\s*(void |await )?it\(/m.test(example ?? '') ? 'it' : 'test',
    hasSuite: name === 'mocha' || (name !== 'ava' && /\bdescribe\(/.test(example ?? '')),
    hasGlobals: !importsRunner,
    testPrefix: name === 'node:test' && handlesPromise ? 'void ' : '',
  };
}
