// What tells a test from the code that it tests.
import { relative } from '../engine/paths.js';
import type { Project } from '../engine/project.js';

const TEST_PATH =
  /(^|\/)(__tests__|__mocks__|tests?|e2e|spec)\/|[.-](test|spec)\.((unit|int|integration|e2e)\.)?[cm]?[jt]sx?$/i;
const TEST_RUNNERS = new Set([
  'vitest',
  '@jest/globals',
  'node:test',
  'bun:test',
  'mocha',
  'ava',
  'tap',
  'sinon',
  'chai',
]);

export const isTestRunner = (module: string | undefined): boolean => module !== undefined && TEST_RUNNERS.has(module);

/** Judges by the path and the imports. The module graph overrules this for a file that production code loads. */
export const looksLikeTest = (project: Project, file: string, modules: readonly string[]): boolean =>
  TEST_PATH.test(relative(project.packageOf(file).dir, file)) || modules.some(isTestRunner);
