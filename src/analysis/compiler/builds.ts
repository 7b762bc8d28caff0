// The configs with which a project runs the compiler, and the files that each checks.
import { closure, groupBy, memoize } from '../../engine/collections.js';
import { isRecord } from '../../engine/manifest.js';
import { ancestorsOf, basename, dirname, isTypeScript, relative } from '../../engine/paths.js';
import type { Project } from '../../engine/project.js';
import type { ts } from '../../engine/syntax/compiler.js';
import { configAt, isCompilerConfig, type CompilerConfig } from './config.js';
import { ownFilesOf, type CompilerFiles } from './files.js';

const isDefaultConfig = (file: string): boolean => /^[jt]sconfig\.json$/i.test(basename(file));

/** Scripts, and the configs of bundlers and test runners. A linter reads types, but reports none of their errors. */
function commandsOf({ project, texts }: CompilerFiles, config: string): string[] {
  const { dir, manifest } = project.packageOf(config);
  const isToolConfig = (file: string): boolean =>
    dirname(file) === dir && /^(?!eslint|[jt]sconfig).*(\.config\.|^makefile$|^dockerfile|\.sh$)/i.test(basename(file));
  return [
    JSON.stringify([isRecord(manifest['scripts']) && manifest['scripts'], manifest['jest']]),
    ...[...texts].filter(([file]) => isToolConfig(file)).map(([, text]) => text),
  ];
}

/** A config under another name is a base for the others, unless something runs it or refers to it. */
export const configsInUse = memoize((files: CompilerFiles): CompilerConfig[] => {
  const isRun = (config: string): boolean =>
    commandsOf(files, config).some((text) => text.includes(relative(files.project.packageOf(config).dir, config)));
  const run = [...files.texts.keys()].filter(
    (file) => isCompilerConfig(file) && (isDefaultConfig(file) || isRun(file)),
  );
  return [...closure(run, (file) => configAt(files, file).references)]
    .filter(files.fileExists)
    .map((file) => configAt(files, file));
});

const configsByFolder = memoize((files: CompilerFiles) => groupBy(configsInUse(files), ({ file }) => dirname(file)));

const filesOf = memoize(({ files }: CompilerConfig) => new Set(files));

/** The configs that include a file. If none does, it is checked only through an import or by a test runner, with the nearest. */
export function configsFor(files: CompilerFiles, file: string): CompilerConfig[] {
  const including = configsInUse(files).filter((config) => filesOf(config).has(file));
  if (including.length > 0) return including;
  return (
    ancestorsOf(dirname(file))
      .map((dir) => configsByFolder(files).get(dir))
      .find(Boolean) ?? []
  );
}

/** Whether a config that applies to a file turns on an option of the compiler. */
export const hasCompilerFlag = (project: Project, file: string, flag: string): boolean =>
  configsFor(ownFilesOf(project), file).some(({ options }) => options[flag] === true);

/** Whether the project has the compiler check a file. */
export function isTypeChecked(project: Project, source: ts.SourceFile): boolean {
  const header = source.text.slice(0, source.getStart());
  if (/^\s*\/\/\s*@ts-nocheck\b/m.test(header)) return false;
  return (
    isTypeScript(source.fileName) ||
    /^\s*\/\/\s*@ts-check\b/m.test(header) ||
    hasCompilerFlag(project, source.fileName, 'checkJs')
  );
}
