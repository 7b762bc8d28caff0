// Keeps each `@ts-expect-error` and `@ts-ignore` above the error that it suppresses.
import { groupBy } from '../../src/engine/collections.js';
import { lineEndingOf, type Edit } from '../../src/engine/edits.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { indentAt, lineStartAt } from '../../src/engine/syntax/style.js';
import { fixed } from '../../src/engine/transform.js';
import { markedBy, mismatchedCallOf, withoutLayout, type CompilerError } from './facts/errors.js';
import { UNUSED_DIRECTIVE } from './facts/missing-types.js';
import type { Response } from './facts/new-errors.js';
import { lineOf, nodeAt, nodesBelow } from './facts/positions.js';
import { MESSAGES } from './messages.js';
import type { Repair } from './repairs.js';

/** A directive on a line of its own, and the line after it. */
const DIRECTIVE =
  /^[ \t]*(\/\/\/?[ \t]*(@ts-expect-error|@ts-ignore).*|\/\*+[ \t]*(@ts-expect-error|@ts-ignore).*\*\/)\r?\n(?=(.*))/gm;

/** The checker's errors before comments have suppressed any, which its public types leave out. */
type WithAllErrors = ts.TypeChecker & { getDiagnostics(source: ts.SourceFile): ts.Diagnostic[] };

/** A comment on a line that starts inside a template or JSX would be text. */
function startsInText(source: ts.SourceFile, lineStart: number): boolean {
  const node = nodeAt(source, lineStart);
  return node.getStart() < lineStart ? ts.isTemplateLiteralToken(node) : ts.isJsxText(node);
}

function repairDirective(
  project: Project,
  match: RegExpExecArray,
  errors: readonly CompilerError[],
): Response | undefined {
  const { source, program } = errors[0]!;
  const { fileName: file, text } = source;
  const [whole, comment = '', name = match[3]!] = match;
  const below = nodesBelow(source, match.index + whole.indexOf(comment));
  const [first] = below;
  if (!first) return undefined;
  const line = lineOf(source, first.getStart());
  const linesBefore = [...(project.original.get(file) ?? '').matchAll(DIRECTIVE)]
    .filter((earlier) => earlier[1] === comment)
    .map((earlier) => withoutLayout(earlier[4]!));
  const statement = ts.findAncestor(first, ts.isStatement) ?? first;
  const wasOnItsLine = (error: CompilerError): boolean =>
    first.getStart() <= error.start &&
    error.end <= statement.end &&
    linesBefore.some((earlier) => earlier.includes(markedBy(error)));
  const isOfItsCall = (error: CompilerError): boolean => {
    const call = mismatchedCallOf(error);
    return call !== undefined && (below.includes(call) || first.parent === call);
  };
  const moved = errors.filter(
    (error) => error.code !== UNUSED_DIRECTIVE && (wasOnItsLine(error) || isOfItsCall(error)),
  );
  const unused = errors.filter(
    ({ code, start }) => code === UNUSED_DIRECTIVE && lineStartAt(text, start) === match.index,
  );
  if (moved.length + unused.length === 0) return undefined;

  const isStillNeeded = (program.getTypeChecker() as WithAllErrors)
    .getDiagnostics(source)
    .some(({ start = 0 }) => lineOf(source, start) === line);
  const removal: Edit[] = isStillNeeded
    ? []
    : [{ file, start: match.index, end: match.index + whole.length, text: '' }];
  const copies = [...groupBy(moved, ({ start }) => lineStartAt(text, start)).keys()].map((start): Edit => ({
    file,
    start,
    end: start,
    text: indentAt(text, start) + comment + lineEndingOf(text),
  }));
  if (copies.some(({ start }) => startsInText(source, start))) return undefined;
  const message = moved.length > 0 ? MESSAGES['moved-error'](name) : MESSAGES['unused-directive']();
  const at = { file, offset: (moved[0] ?? unused[0]!).start };
  return { errors: [...moved, ...unused], observation: fixed(at, message, [...removal, ...copies]) };
}

export const DIRECTIVE_REPAIR: Repair = {
  mayApply: (_project, _file, text) => /@ts-(expect-error|ignore)/.test(text),
  apply(project, errors) {
    const left = new Set(errors);
    return [...(errors[0]?.source.text.matchAll(DIRECTIVE) ?? [])].flatMap((match) => {
      const repaired = left.size > 0 ? repairDirective(project, match, [...left]) : undefined;
      for (const error of repaired?.errors ?? []) left.delete(error);
      return repaired ?? [];
    });
  },
};
