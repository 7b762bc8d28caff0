// The edits that take dead code out.
import { removeLeftovers } from '../../../src/analysis/leftover-edits.js';
import type { Leftovers } from '../../../src/analysis/leftovers.js';
import { unique } from '../../../src/engine/collections.js';
import type { Edit } from '../../../src/engine/edits.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  contains,
  descendants,
  isInlineFunction,
  methodCall,
  ownerOf,
} from '../../../src/engine/syntax/nodes.js';
import { hoistBlock, isMarked, keepOnly } from '../../../src/engine/syntax/removal.js';
import { matchAt, removeRange, replace, replaceRange } from '../../../src/engine/syntax/rewrite.js';
import { bindingOf, isGlobal } from '../../../src/engine/syntax/scopes.js';
import { startsLine } from '../../../src/engine/syntax/style.js';
import { eagerNodesOf } from '../../../src/mcp/call-graph.js';
import type { DeadCode, Fold, Merge } from './facts/dead-code.js';

/** Whether the block declares a name that means something else outside it. */
function hidesName(block: ts.Block, leftovers: Leftovers): boolean {
  const isLeft = (node: ts.Node): node is ts.Identifier =>
    (bindingOf(node) !== undefined || isGlobal(node)) && !leftovers.isGone(node);
  const scopeOf = (declaration: ts.Node): ts.Node | undefined =>
    ts.findAncestor(declaration.parent, (outer) => ts.isBlock(outer) || ts.isFunctionLike(outer));
  const own = descendants(block)
    .filter(isLeft)
    .filter((name) => bindingOf(name)?.declarations.some((declaration) => scopeOf(declaration) === block));
  return descendants(ownerOf(block)).some(
    (node) => !contains(block, node) && isLeft(node) && own.some(({ text }) => text === node.text),
  );
}

export function foldEdits({ whole, kept }: Fold, leftovers: Leftovers): Edit[] {
  const { parent } = whole;
  if (!kept)
    return [
      ts.isIfStatement(parent) && parent.elseStatement === whole
        ? replaceRange(whole, parent.thenStatement.end, whole.end, '')
        : replace(whole, '{}'),
    ];
  const isInBlock = ts.isBlock(parent) || ts.isSourceFile(parent);
  return ts.isBlock(kept) && isInBlock && !hidesName(kept, leftovers)
    ? hoistBlock(whole as ts.Statement, kept)
    : keepOnly(whole, kept);
}

function mergeEdit({ declaration, assignment }: Merge): Edit {
  const type = declaration.type && !ts.isNewExpression(assignment.right) ? `: ${declaration.type.getText()}` : '';
  return replace(assignment.left, `const ${declaration.name.getText()}${type}`);
}

/** In a template, the count becomes part of the text. */
const countEdit = (count: ts.Node): Edit =>
  ts.isTemplateSpan(count.parent)
    ? replaceRange(count, count.pos - 2, count.parent.literal.getStart() + 1, '0')
    : replace(count, '0');

const OF_SESSIONS = /session|initiali[sz](e|ation) request|(existing|new) transport|resumab|server-to-client/i;

/** The comments above code that stays, or above a route that now refuses, which tell of sessions that the code no longer has. */
function staleCommentEdits({ folds, deadRoutes, leftovers }: DeadCode): Edit[] {
  const routes = deadRoutes.map(({ call }) => call.parent).filter(ts.isExpressionStatement);
  const changed = unique([...folds.map(({ whole }) => whole), ...leftovers.removed].map(ownerOf)).filter(bodyOf);
  const isAboutSessions = (statement: ts.Node): boolean =>
    descendants(statement, true).some(
      (node) =>
        (ts.isIdentifier(node) || ts.isStringLiteralLike(node)) &&
        /session/i.test(node.text) &&
        !leftovers.isGone(node),
    );
  const statements = changed
    .flatMap(eagerNodesOf)
    .filter((node) => ts.isStatement(node) && ts.isBlock(node.parent) && !ts.isBlock(node));
  return unique([...statements.filter((statement) => !isAboutSessions(statement)), ...routes])
    .filter((statement) => !leftovers.isGone(statement) && statement.pos > 0)
    .flatMap((statement) => {
      const { text } = statement.getSourceFile();
      const comments = ts.getLeadingCommentRanges(text, statement.pos) ?? [];
      const said = text.slice(comments[0]?.pos ?? 0, comments.at(-1)?.end ?? 0);
      // A longer comment is likely to speak of other things as well.
      const isStale =
        comments.length === 1 &&
        !said.includes('\n') &&
        OF_SESSIONS.test(said) &&
        !isMarked(said) &&
        !/mcp-migrate|@ts-|eslint/.test(said);
      return isStale && startsLine(statement) ? removeRange(statement, comments[0]!.pos, comments[0]!.end) : [];
    });
}

/** A listener whose every `await` has gone, as one for a signal that closed the sessions. */
function idleAsyncEdits({ leftovers }: DeadCode): Edit[] {
  const waits = (node: ts.Node): boolean =>
    ts.isAwaitExpression(node) || (ts.isForOfStatement(node) && node.awaitModifier !== undefined);
  const listeners = unique([...leftovers.removed].map(ownerOf))
    .filter(isInlineFunction)
    .filter((fn) => /^(on|once)$/.test(methodCall(fn.parent)?.name ?? ''));
  return listeners.flatMap((fn) => {
    const modifier = fn.modifiers?.find(({ kind }) => kind === ts.SyntaxKind.AsyncKeyword);
    const awaits = eagerNodesOf(fn).filter(waits);
    const isIdle =
      modifier &&
      !fn.type &&
      !leftovers.isGone(fn) &&
      awaits.length > 0 &&
      awaits.every((node) => leftovers.isGone(node));
    return isIdle
      ? replaceRange(
          fn,
          modifier.getStart(),
          modifier.end + matchAt(/\s*/, fn.getSourceFile().text, modifier.end)!.length,
          '',
        )
      : [];
  });
}

export function pruningEdits(dead: DeadCode): Edit[] {
  const { folds, merges, counts, leftovers } = dead;
  const live = folds.filter(({ whole }) => !leftovers.isGone(whole));
  return [
    ...removeLeftovers(
      leftovers,
      [...live.flatMap((fold) => foldEdits(fold, leftovers)), ...staleCommentEdits(dead)],
      live.map(({ whole }) => whole),
    ),
    ...idleAsyncEdits(dead),
    ...merges.filter(({ assignment }) => !leftovers.isGone(assignment)).map(mergeEdit),
    ...counts.filter((count) => !leftovers.isGone(count)).map(countEdit),
  ];
}
