// The edits that take dead code out.
import { guardedBy, isInstanceOf } from '../../../src/analysis/guards.js';
import { removeUnusedCode } from '../../../src/analysis/unused-code-edits.js';
import { UnusedCode } from '../../../src/analysis/unused-code.js';
import { lastAssignedTo } from '../../../src/analysis/sources.js';
import { unique } from '../../../src/engine/collections.js';
import type { Edit } from '../../../src/engine/edits.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  contains,
  descendants,
  isAccess,
  isInlineFunction,
  methodCall,
  outermost,
  ownerOf,
} from '../../../src/engine/syntax/nodes.js';
import { hoistBlock, isMarked, keepOnly } from '../../../src/engine/syntax/removal.js';
import { matchAt, removeRange, replace, replaceRange } from '../../../src/engine/syntax/rewrite.js';
import { bindingOf, isGlobal } from '../../../src/engine/syntax/scopes.js';
import { startsLine } from '../../../src/engine/syntax/style.js';
import { calleesOf, eagerNodesOf } from '../../../src/mcp/call-graph.js';
import type { Host } from '../facts/endpoints.js';
import { sessionSignsOf } from '../facts/session-signs.js';
import { dropLogs, type DeadCode, type Fold, type Merge } from './facts/dead-code.js';
import { gaugesOf } from './facts/gauges.js';
import { sessionUpkeepOf } from './facts/session-upkeep.js';

/** Whether the block declares a name that means something else outside it. */
function hidesName(block: ts.Block, unusedCode: UnusedCode): boolean {
  const isLeft = (node: ts.Node): node is ts.Identifier =>
    (bindingOf(node) !== undefined || isGlobal(node)) && !unusedCode.isGone(node);
  const scopeOf = (declaration: ts.Node): ts.Node | undefined =>
    ts.findAncestor(declaration.parent, (outer) => ts.isBlock(outer) || ts.isFunctionLike(outer));
  const own = descendants(block)
    .filter(isLeft)
    .filter((name) => bindingOf(name)?.declarations.some((declaration) => scopeOf(declaration) === block));
  return descendants(ownerOf(block)).some(
    (node) => !contains(block, node) && isLeft(node) && own.some(({ text }) => text === node.text),
  );
}

export function foldEdits({ whole, kept }: Fold, unusedCode: UnusedCode): Edit[] {
  const { parent } = whole;
  if (!kept)
    return [
      ts.isIfStatement(parent) && parent.elseStatement === whole
        ? replaceRange(whole, parent.thenStatement.end, whole.end, '')
        : replace(whole, '{}'),
    ];
  const isInBlock = ts.isBlock(parent) || ts.isSourceFile(parent);
  return ts.isBlock(kept) && isInBlock && !hidesName(kept, unusedCode)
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
    : replace(count, isAccess(count.parent) && count.parent.expression === count ? '(0)' : '0');

const OF_SESSIONS = /session|initiali[sz](e|ation) request|(existing|new) transport|resumab|server-to-client/i;

/** Removes the comments about sessions above code that no longer has them, and above a route that now answers 405. */
function staleCommentEdits({ folds, deadRoutes, unusedCode }: DeadCode): Edit[] {
  const routes = deadRoutes.map(({ call }) => call.parent).filter(ts.isExpressionStatement);
  const changed = unique([...folds.map(({ whole }) => whole), ...unusedCode.removed].map(ownerOf)).filter(bodyOf);
  const declaring: ts.Node[] = changed.flatMap((fn) => {
    const statement = ts.findAncestor(fn, ts.isStatement);
    return statement && ownerOf(statement) === ownerOf(fn) ? statement : [];
  });
  const isAboutSessions = (statement: ts.Node): boolean =>
    descendants(statement, !declaring.includes(statement)).some(
      (node) =>
        (ts.isIdentifier(node) || ts.isStringLiteralLike(node)) &&
        /session/i.test(node.text) &&
        !unusedCode.isGone(node),
    );
  const statements = changed
    .flatMap(eagerNodesOf)
    .filter((node) => ts.isStatement(node) && ts.isBlock(node.parent) && !ts.isBlock(node));
  return unique([...[...statements, ...declaring].filter((statement) => !isAboutSessions(statement)), ...routes])
    .filter((statement) => !unusedCode.isGone(statement) && statement.pos > 0)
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
function idleAsyncEdits({ unusedCode }: DeadCode): Edit[] {
  const waits = (node: ts.Node): boolean =>
    ts.isAwaitExpression(node) || (ts.isForOfStatement(node) && node.awaitModifier !== undefined);
  const listeners = unique([...unusedCode.removed].map(ownerOf))
    .filter(isInlineFunction)
    .filter((fn) => /^(on|once)$/.test(methodCall(fn.parent)?.name ?? ''));
  return listeners.flatMap((fn) => {
    const modifier = fn.modifiers?.find(({ kind }) => kind === ts.SyntaxKind.AsyncKeyword);
    const awaits = eagerNodesOf(fn).filter(waits);
    const isIdle =
      modifier &&
      !fn.type &&
      !unusedCode.isGone(fn) &&
      awaits.length > 0 &&
      awaits.every((node) => unusedCode.isGone(node));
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

/** A variable that counted sessions is never assigned again. */
const gaugeEdits = (host: Host, { unusedCode }: DeadCode): Edit[] =>
  gaugesOf(sessionSignsOf(host)).flatMap(({ declaration, steps }) => {
    const list = declaration.parent;
    const isConstant =
      ts.isVariableDeclarationList(list) &&
      list.declarations.length === 1 &&
      !unusedCode.isGone(declaration) &&
      steps.every((step) => unusedCode.isGone(step));
    return isConstant ? replace(list.getFirstToken()!, 'const') : [];
  });

/** A store that is left to HTTP+SSE need not name the other transport in its type. */
function storeTypeEdits(host: Host, { unusedCode }: DeadCode): Edit[] {
  const { program, nodes } = host;
  const signs = sessionSignsOf(host);
  const classes = signs.endpoints.map(({ made }) => bindingOf(made.expression));
  const isOwnClass = (name: ts.Node): boolean => bindingOf(name) !== undefined && classes.includes(bindingOf(name));
  // With one class left in the type, the other arm of such a test would have a value of no type.
  const needsBoth = (test: ts.BinaryExpression): boolean => {
    const choice = ts.findAncestor(test, ts.isStatement)!;
    const uses = bindingOf(test.left)?.references.filter((use) => !unusedCode.isGone(use) && use.pos >= test.end);
    const isNarrowed = (use: ts.Node): boolean =>
      guardedBy(test).some((code) => contains(code, use)) && contains(choice, use);
    return isOwnClass(test.right) || !uses || !uses.every(isNarrowed);
  };
  const tests = nodes
    .filter(isInstanceOf)
    .filter((test) => !unusedCode.isGone(test) && program.withRole(test.left, 'transport').length > 0);
  if (tests.some(needsBoth)) return [];
  return [...signs.stores].flatMap(([{ node }, { insertions }]) => {
    const declaration = node && outermost(node).parent;
    const left = insertions.filter(({ site }) => !unusedCode.isGone(site));
    const isOfSse =
      left.length > 0 &&
      left.every(
        ({ value }) =>
          ts.isIdentifier(value) &&
          /^new \w*SSE/.test(
            (
              lastAssignedTo(value) ??
              (bindingOf(value)?.declarations[0] as ts.VariableDeclaration | undefined)?.initializer
            )?.getText() ?? '',
          ),
      );
    if (!declaration || !isOfSse || unusedCode.isGone(declaration) || !ts.isVariableDeclaration(declaration)) return [];
    const isPassed = bindingOf(declaration.name)?.references.some(
      (use) => !unusedCode.isGone(use) && calleesOf(program, [use.parent]).length > 0,
    );
    return (isPassed ? [] : descendants(declaration).filter(ts.isUnionTypeNode)).flatMap((union) => {
      const others = union.types.filter((type) => !(ts.isTypeReferenceNode(type) && isOwnClass(type.typeName)));
      return others.length === 1 && union.types.length === 2 ? replace(union, others[0]!.getText()) : [];
    });
  });
}

/** Where sessions stay, a new client's request still comes to the log lines before its branch. */
export function logEdits(host: Host, parts: readonly ts.Node[]): Edit[] {
  const unusedCode = new UnusedCode(host.program, (code) => sessionUpkeepOf(host).isIdle(code));
  const folds = dropLogs(host, parts, unusedCode);
  unusedCode.sweep();
  return removeUnusedCode(
    unusedCode,
    folds.flatMap((fold) => foldEdits(fold, unusedCode)),
    parts,
  );
}

export function pruningEdits(dead: DeadCode): Edit[] {
  const { host, folds, merges, counts, unusedCode } = dead;
  const live = folds.filter(
    ({ whole, kept }) => !unusedCode.isGone(kept ? whole : whole.parent) && !unusedCode.removed.has(whole),
  );
  return [
    ...removeUnusedCode(
      unusedCode,
      [...live.flatMap((fold) => foldEdits(fold, unusedCode)), ...staleCommentEdits(dead)],
      live.map(({ whole }) => whole),
    ),
    ...idleAsyncEdits(dead),
    ...gaugeEdits(host, dead),
    ...storeTypeEdits(host, dead),
    ...merges.filter(({ assignment }) => !unusedCode.isGone(assignment)).map(mergeEdit),
    ...counts.filter((count) => !unusedCode.isGone(count)).map(countEdit),
  ];
}
