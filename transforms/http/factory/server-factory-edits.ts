// The edits that make each reference to the one server hand out a factory, or new servers.
import { getOrCreate, groupBy, unique } from '../../../src/engine/collections.js';
import type { Edit } from '../../../src/engine/edits.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { accessOn, contains, fileOf, outermost } from '../../../src/engine/syntax/nodes.js';
import { removeAll, tidied } from '../../../src/engine/syntax/removal.js';
import { insertAt, replace, replaceRange, wrap } from '../../../src/engine/syntax/rewrite.js';
import { firstFreeName, scopesOf } from '../../../src/engine/syntax/scopes.js';
import { startsLine, styleAt } from '../../../src/engine/syntax/style.js';
import type { Fix } from '../../../src/engine/transform.js';
import { Program } from '../../../src/mcp/program.js';
import { bareCalleeOf } from '../../stdio/factory.js';
import { awaits } from '../../stdio/facts/movable.js';
import { statementOf } from '../../stdio/facts/start-up.js';
import { startUpCheck } from '../../stdio/lift.js';
import { unwrapAwait } from './facts/server-expression.js';
import type { SharedBuild, Uses } from './facts/shared-build.js';
import { passesFactory } from './facts/shared-liftable.js';
import type { Link } from './facts/shared-references.js';
import { liftHolder } from './server-factory-holder.js';
import { fieldNameOf, forgetCache, retypeField, retypeOption, retypeParameter } from './server-factory-passing.js';
import {
  assertionsIn,
  needsStartUpCheck,
  linesBefore,
  type Context,
  type FactoryCode,
} from './server-factory-context.js';

/** Includes any `!` after the reference, because a new server is never undefined. */
function withNonNull(reference: ts.Node): ts.Node {
  return ts.isNonNullExpression(reference.parent) ? withNonNull(reference.parent) : reference;
}

function buildAt(factoryCode: FactoryCode, reference: ts.Node): Edit {
  const code = factoryCode.call(reference);
  const target = withNonNull(reference);
  const isOperand = accessOn(target) !== undefined && target === outermost(target);
  const operand = isOperand && code.startsWith('await ') ? `(${code})` : code;
  // With no semicolon before it, the parenthesis would call the line above.
  const joinsLines =
    operand.startsWith('(') && statementOf(target).getStart() === target.getStart() && !styleAt(target).semicolon;
  return replace(target, joinsLines ? `;${operand}` : operand);
}

function passAt(
  context: Context,
  { isAsync }: Uses,
  factoryCode: FactoryCode | undefined,
  { reference, expression }: Link,
): Edit[] {
  const key = ts.isShorthandPropertyAssignment(expression.parent) ? fieldNameOf(context) : undefined;
  const name =
    unwrapAwait(expression) === reference
      ? factoryCode
        ? factoryCode.name?.(reference)
        : bareCalleeOf(context.program, reference)
      : undefined;
  if (name) return [replace(expression, key && key !== name ? `${key}: ${name}` : name)];
  const head = `${key ? `${key}: ` : ''}${(factoryCode && isAsync) || awaits([expression]) ? 'async ' : ''}() => `;
  return [...wrap(expression, head, ''), ...(factoryCode ? [buildAt(factoryCode, reference)] : [])];
}

/** The request that closes its server gets a variable for it. */
function localFor(
  context: Context,
  { serverReference, remaining }: Uses,
  factoryCode: FactoryCode,
  reference: ts.Node,
  closings: readonly ts.Node[],
): Edit[] {
  const all = [reference, ...closings];
  const block = ts.findAncestor(
    reference,
    (outer) => ts.isBlock(outer) && all.every((node) => contains(outer, node)),
  ) as ts.Block;
  const first = block.statements.find((statement) => all.some((node) => contains(statement, node)))!;
  const isFree =
    ts.isIdentifier(reference) &&
    remaining.length === 0 &&
    serverReference.outgoing.every((link) => link.reference === reference || !contains(block, link.reference));
  const name = isFree ? reference.text : context.nameIn([reference], 'server', 'mcpServer', 'requestServer');
  const declaration = `const ${name} = ${factoryCode.call(reference)}${styleAt(first).semicolon}`;
  return [
    startsLine(first)
      ? linesBefore(first, declaration)
      : insertAt(first, first.getStart(), `${declaration.replace(/;?$/, ';')} `),
    ...all.filter((node) => withNonNull(node).getText() !== name).map((node) => replace(withNonNull(node), name)),
  ];
}

function factoryCodeOf(context: Context, uses: Uses): FactoryCode | undefined {
  const { serverReference } = uses;
  if (serverReference.kind === 'holder') return liftHolder(context, uses, serverReference.holder);
  if (serverReference.kind === 'parameter') return retypeParameter(context, uses, serverReference.forwarded);
  if (serverReference.kind === 'option') return retypeOption(context, uses, serverReference.option);
  return serverReference.kind === 'kept' ? retypeField(context, uses, serverReference.holder) : undefined;
}

/** An argument that built a server at start-up is now a factory, so start-up needs a build of its own. */
function checksOfArguments(context: Context, { serverReference }: Uses): Edit[] {
  const isOrigin = serverReference.incoming.length === 0 && needsStartUpCheck(context, serverReference);
  return [...new Map(serverReference.outgoing.map((link) => [link.reference, link])).values()]
    .filter((link) => isOrigin && passesFactory(link) && !context.build.isPerRequest(link.reference))
    .map(({ expression }) =>
      linesBefore(statementOf(expression), startUpCheck(expression.getText() + styleAt(expression).semicolon)),
    );
}

function editsAt(context: Context, uses: Uses): Fix {
  const { serverReference, closedBy, elsewhere, removed } = uses;
  const factoryCode = factoryCodeOf(context, uses);
  const serve = (link: Link): Edit[] => {
    if (passesFactory(link)) return passAt(context, uses, factoryCode, link);
    if (!factoryCode) return [];
    const closings = closedBy.get(link)!;
    return closings.length > 0
      ? localFor(context, uses, factoryCode, link.reference, closings)
      : [buildAt(factoryCode, link.reference)];
  };
  return [
    ...(factoryCode?.fix ?? checksOfArguments(context, uses)),
    ...(serverReference.kind === 'built' ? assertionsIn(context, [serverReference.node]) : []),
    ...(serverReference.kind === 'getter' && serverReference.lazy ? forgetCache(context, serverReference.lazy) : []),
    // One argument may go to several implementations of a method.
    ...[...groupBy(serverReference.outgoing, ({ reference }) => reference).values()].flatMap(([link]) => serve(link!)),
    ...(factoryCode ? elsewhere.map((reference) => buildAt(factoryCode, reference)) : []),
    ...tidied(unique(removed.map((statement) => statement.getSourceFile())), removeAll(removed)),
  ];
}

export function factoryEditsOf(program: Program, build: SharedBuild): Fix {
  const given = new Map<string, Set<string>>();
  const nameIn = (near: readonly ts.Node[], ...candidates: string[]): string => {
    const taken = near.map((node) =>
      getOrCreate(given, fileOf(node), () => new Set(scopesOf(node.getSourceFile()).names)),
    );
    const name = firstFreeName(candidates, (candidate) => taken.some((names) => names.has(candidate)));
    for (const names of taken) names.add(name);
    return name;
  };
  const context = { program, build, nameIn };
  return [
    ...build.uses.flatMap((uses) => editsAt(context, uses)),
    ...[...build.transportClosings].map(([closing, transport]) =>
      replaceRange(closing, closing.getStart(), closing.end, `${transport.getText()}.close`),
    ),
  ];
}
