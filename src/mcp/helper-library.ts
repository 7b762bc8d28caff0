// The declarations under `runtime/`, which are copied into users' projects.
import fs from 'node:fs';
import { closure } from '../engine/collections.js';
import { shippedFile } from '../engine/own-package.js';
import type { JavaScript } from '../engine/syntax/javascript.js';

export interface HelperImport {
  module: string;
  name: string;
  local: string;
  typeOnly: boolean;
}

export interface Helper {
  name: string;
  isType: boolean;
  /**
   * Marked `// @short`: it may go in the one file that uses it, where a later run reads its body like the user's code.
   * It is a function, and needs only types and other short helpers.
   */
  isShort: boolean;
  /** Its type says that it gives back its first argument. */
  isWrapper: boolean;
  comment: string;
  /** With its overloads. */
  code: string;
  javaScript: JavaScript;
  /** The names that it declares inside, and the globals that it reads. */
  locals: string[];
  globals: string[];
  /** The other helpers that it names. */
  uses: string[];
  imports: HelperImport[];
}

/** Where the build writes them. */
export const HELPER_INDEX = shippedFile('dist/helpers.json');

let byName: ReadonlyMap<string, Helper> | undefined;

const allHelpers = (): ReadonlyMap<string, Helper> =>
  (byName ??= new Map(
    (JSON.parse(fs.readFileSync(HELPER_INDEX, 'utf8')) as Helper[]).map((helper) => [helper.name, helper]),
  ));

/** The named helpers and those that they need, types first. */
export function helpersFor(names: Iterable<string>): Helper[] {
  const needed = closure(names, (name) => allHelpers().get(name)?.uses ?? []);
  return [...allHelpers().values()].filter(({ name }) => needed.has(name));
}

export const namesOfHelpers = (isWanted: (helper: Helper) => boolean): string[] =>
  [...allHelpers().values()].filter(isWanted).map(({ name }) => name);

export const helperNamed = (name: string): Helper | undefined => allHelpers().get(name);

export const isHelper = (name: string): boolean => allHelpers().has(name);
