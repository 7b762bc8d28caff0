// The types and helpers that the edits of `server-factory` share.
import { recurse } from '../../../src/engine/collections.js';
import type { ts } from 'ts-morph';
import type { Edit } from '../../../src/engine/edits.js';
import { assertString } from '../../../src/engine/style/linters.js';
import { topOf } from '../../../src/engine/syntax/gather.js';
import { contains } from '../../../src/engine/syntax/nodes.js';
import { insertAt } from '../../../src/engine/syntax/rewrite.js';
import { indentOf, startsLine } from '../../../src/engine/syntax/style.js';
import type { Fix } from '../../../src/engine/transform.js';
import { Program } from '../../../src/mcp/program.js';
import type { SharedBuild } from './facts/shared-build.js';
import type { ServerReference } from './facts/shared-references.js';

/** The code that replaces a read of the shared server. */
export interface FactoryCode {
  /** The code that builds one. */
  call(reference: ts.Node): string;
  /** The name of a function that does just that. */
  name?(reference: ts.Node): string | undefined;
  fix: Fix;
}

/** What the edits of one build share. */
export interface Context {
  program: Program;
  build: SharedBuild;
  /** Picks a name that the files of these nodes do not use yet. */
  nameIn(near: readonly ts.Node[], ...candidates: string[]): string;
}

/**
 * Whether start-up has to build a server here, so that a failure still stops it. A later reference may do that instead.
 */
export function needsStartUpCheck({ build }: Context, serverReference: ServerReference): boolean {
  const isCheckedLater = recurse<ServerReference, boolean>(serverReference, false, (from, checksFrom) =>
    from.outgoing.every(
      ({ to }) =>
        to !== undefined &&
        (build.uses.some((uses) => uses.serverReference === to && uses.steps.groups.length > 0) ||
          (to.outgoing.length > 0 && checksFrom(to))),
    ),
  );
  return build.isEager && !isCheckedLater;
}

export const linesBefore = (statement: ts.Node, text: string): Edit =>
  insertAt(statement, topOf(statement), `${text.replace(/^(?=.)/gm, indentOf(statement))}\n`);

/** Asserts the type of each read of `process.env` in this code that would lose its narrowing inside a function. */
export const assertionsIn = ({ program, build }: Context, code: readonly ts.Node[]): Edit[] =>
  build.checkedSettings
    .filter((node) => code.some((part) => contains(part, node)))
    .flatMap((node) => assertString(program.project, node));

/** Adds a first parameter or argument. */
export function prepend(owner: ts.Node, list: ts.NodeArray<ts.Node>, text: string): Edit {
  const [first] = list;
  if (!first) return insertAt(owner, list.pos, text);
  const start = first.getStart();
  return {
    ...insertAt(owner, start, startsLine(first) ? `${text},\n${indentOf(first)}` : `${text}, `),
    wraps: list.end - start + 1,
  };
}
