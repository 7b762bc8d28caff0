// The runs of the compiler that a project makes, as far as a change can show in them.
import { configsFor, configsInUse } from '../../../src/analysis/compiler/builds.js';
import type { CompilerFiles } from '../../../src/analysis/compiler/files.js';
import { looksLikeTest } from '../../../src/analysis/test-files.js';
import { rangeOf } from '../../../src/analysis/versions.js';
import { groupBy, memoize } from '../../../src/engine/collections.js';
import { isTypeScript } from '../../../src/engine/paths.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import type { Package } from '../../../src/engine/workspace.js';

export interface Build {
  /** Undefined for TypeScript that has no config. */
  config: string | undefined;
  home: Package;
  options: ts.CompilerOptions;
  roots: readonly string[];
}

/** As a runner that strips types would take the code, and an editor check it. */
const WITH_NO_CONFIG: ts.CompilerOptions = {
  strict: true,
  module: ts.ModuleKind.Preserve,
  target: ts.ScriptTarget.ESNext,
  jsx: ts.JsxEmit.Preserve,
  allowImportingTsExtensions: true,
  skipLibCheck: true,
  types: ['*'],
};

/** These check each test that they run, also one that the config leaves out. */
const CHECKING_RUNNERS = ['ts-jest', 'ts-node'];

export const buildsOf = memoize((files: CompilerFiles): Build[] => {
  const { project, texts } = files;
  const byConfig = groupBy([...texts.keys()].filter(isTypeScript), (file) => configsFor(files, file)[0]);
  const configured = configsInUse(files).map((config): Build => {
    const home = project.packageOf(config.file);
    const checksTests = CHECKING_RUNNERS.some((name) => rangeOf(project, home, name) !== undefined);
    const tests = checksTests ? (byConfig.get(config) ?? []).filter((file) => looksLikeTest(project, file, [])) : [];
    return { config: config.file, home, options: config.options, roots: [...new Set([...config.files, ...tests])] };
  });
  const loose = [...groupBy(byConfig.get(undefined) ?? [], project.packageOf)].map(([home, roots]): Build => ({
    config: undefined,
    home,
    options: WITH_NO_CONFIG,
    roots,
  }));
  return [...configured, ...loose];
});
