// Whether a new file would be built, published and copied wherever a file of the project is.
import picomatch from 'picomatch';
import { memoize } from '../engine/collections.js';
import { isRecord } from '../engine/manifest.js';
import { ancestorsOf, basename, dirname, isTypeScript, isWithin, join } from '../engine/paths.js';
import type { Project } from '../engine/project.js';
import type { Package } from '../engine/workspace.js';
import { configsInUse } from './compiler/builds.js';
import { ownFilesOf } from './compiler/files.js';

/** Paths and globs, as absolute paths, that some tool takes the files of. */
interface FileList {
  /** The file that has the list. */
  file: string;
  patterns: string[];
}

const wordsOf = (command: string): string[] =>
  command.split(/[\s,]+/).map((word) => word.replace(/^\[?["']?|["']?\]?$/g, ''));

const isPath = (word: string): boolean => word !== '' && !word.startsWith('-');

/** The sources of each `COPY` and `ADD` from the build's context. */
const copiedByDocker = (text: string): string[] =>
  [...text.replace(/\\\r?\n/g, ' ').matchAll(/^[ \t]*(?:COPY|ADD)[ \t]+(?!.*--from)(.*\S)/gim)].flatMap(([, given]) =>
    wordsOf(given!).filter(isPath).slice(0, -1),
  );

/** The files of the commands that take each file by itself, and follow no import. */
const copiedByCommands = (text: string): string[] =>
  [...text.matchAll(/(?<![\w-])(cp|cpy|copyfiles|ncp|rsync|zip|babel|swc|esbuild)[ \t]+([^&|;\n]*)/g)]
    .filter(([, , given]) => !given!.includes('--bundle'))
    .flatMap(([, , given]) => wordsOf(given!).filter(isPath));

const listsOf = memoize((project: Project) =>
  memoize(({ dir, installRoot, manifest }: Package): FileList[] => {
    const list = (file: string, names: readonly string[], ...bases: string[]): FileList => ({
      file,
      patterns: names.flatMap((name) => bases.map((base) => join(base, name, '.'))),
    });
    const scripts = Object.values(isRecord(manifest['scripts']) ? manifest['scripts'] : {});
    return [
      ...scripts.map((script) => list(join(dir, 'package.json'), copiedByCommands(String(script)), dir)),
      ...[...project.original].flatMap(([file, text]) => {
        if (!isWithin(file, installRoot)) return [];
        // The context of a build is given on its command line.
        if (/^dockerfile|\.dockerfile$/i.test(basename(file)))
          return list(file, copiedByDocker(text), dirname(file), ...(isWithin(file, dir) ? [dir] : []), installRoot);
        const isScript = /^(makefile|justfile)$|\.sh$/i.test(basename(file)) && isWithin(file, dir);
        return isScript ? list(file, copiedByCommands(text), dir) : [];
      }),
    ];
  }),
);

const matcherOf = memoize((patterns: readonly string[]) => picomatch([...patterns], { dot: true }));

const covers = (patterns: readonly string[], file: string): boolean =>
  ancestorsOf(file).some((path) => patterns.includes(path) || matcherOf(patterns)(path));

const leavesOut = (patterns: readonly string[], old: string, added: string): boolean =>
  patterns.length > 0 && covers(patterns, old) && !covers(patterns, added);

/** The Dockerfile or the script that copies `old`, and would not copy `added`. */
export const copierLeavingOut = (project: Project, old: string, added: string): string | undefined =>
  listsOf(project)(project.packageOf(old)).find(({ patterns }) => leavesOut(patterns, old, added))?.file;

/** The compiler follows imports. But a file above all the others moves the output, unless `rootDir` is set. */
function isCompiledWith(project: Project, old: string, added: string): boolean {
  return configsInUse(ownFilesOf(project))
    .filter(({ files }) => isTypeScript(old) && files.includes(old))
    .every(({ files, options }) => {
      const below = ancestorsOf(dirname(old)).find((dir) => dirname(dir) === dirname(added));
      const isBeside = (file: string): boolean =>
        dirname(file) === dirname(added) ||
        (!options.composite && isWithin(file, dirname(added)) && !isWithin(file, below!));
      return !below || files.some((file) => !/\.d\.[cm]?ts$/.test(file) && isBeside(file));
    });
}

function isPublishedWith({ dir, manifest }: Package, old: string, added: string): boolean {
  const published: unknown[] = Array.isArray(manifest['files']) ? manifest['files'] : [];
  const patterns = published.map(String).flatMap((name) => (name.startsWith('!') ? [] : join(dir, name, '.')));
  return !leavesOut(patterns, old, added);
}

/** Whether `added` is copied, published and compiled wherever `old` is. It must be in the folder of `old`, or above it. */
export const isShippedWith = (project: Project, old: string, added: string): boolean =>
  copierLeavingOut(project, old, added) === undefined &&
  isPublishedWith(project.packageOf(old), old, added) &&
  isCompiledWith(project, old, added);
