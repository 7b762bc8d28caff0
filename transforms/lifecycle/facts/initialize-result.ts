// What a hand-written `initialize` handler returns, compared with the options that its server was built with.
import { writesTo } from '../../../src/analysis/writes.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  contains,
  descendants,
  isAssignment,
  isInvocation,
  keyOf,
  methodCall,
  ownerOf,
  returnedBy,
  unwrap,
  valueUnder,
  type Invocation,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf, isUseOfBinding } from '../../../src/engine/syntax/scopes.js';
import { mentionsOf } from '../../../src/mcp/call-graph.js';
import { handlerOf } from '../../../src/mcp/hooks.js';
import { onlyReads } from '../../../src/mcp/only-reads.js';
import type { Program } from '../../../src/mcp/program.js';
import { soleDefinitionOf, type MethodHandler } from '../../../src/mcp/sdk/registrations.js';
import { connectionsOf, constructionsOf, isHttpTransport, serversIn } from '../../../src/mcp/serving.js';
import { hiddenCapabilityOf, isFixedVersion, negotiatesAsSdk } from './initialize-differences.js';

const MOVED = ['serverInfo', 'capabilities', 'instructions'] as const;

export interface InitializeResult {
  fn: ts.FunctionLikeDeclaration;
  /** The expression that it returns. */
  result: ts.Node;
  construction: Invocation;
  /** The members of the result that the server was not built with. */
  changed: Partial<Record<(typeof MOVED)[number] | 'protocolVersion', ts.Node>>;
  /** What the server was built with, in their place. */
  built: Partial<Record<(typeof MOVED)[number], ts.Node | undefined>>;
}

/** Whether leaving some code out changes nothing but its value. */
export const hasNoSideEffect = (program: Program, code: ts.Node): boolean =>
  descendants(code, true).every((node) =>
    isInvocation(node)
      ? onlyReads(program, node) || methodCall(node)?.name === 'getCapabilities'
      : !ts.isAwaitExpression(node) && !isAssignment(node),
  );

/** Whether an expression gives the same at another place of the file, which runs earlier. */
function isAvailableAt(program: Program, value: ts.Node, place: ts.Node): boolean {
  const isVisible = (declaration: ts.Node): boolean => {
    const statement = ts.findAncestor(declaration, ts.isStatement);
    if (ts.findAncestor(declaration, ts.isParameter)) return contains(ownerOf(declaration), place);
    return statement !== undefined && contains(statement.parent, place) && statement.end <= place.pos;
  };
  const isSettled = (node: ts.Node): boolean =>
    !isUseOfBinding(node) || (bindingOf(node)!.declarations.every(isVisible) && writesTo(program, node).length === 0);
  return (
    value.getSourceFile() === place.getSourceFile() &&
    descendants(value).every(
      (node) =>
        !isInvocation(node) &&
        !ts.isAwaitExpression(node) &&
        node.kind !== ts.SyntaxKind.ThisKeyword &&
        isSettled(node),
    )
  );
}

/** The same for code that differs only in layout, quotes and comments. */
function outlineOf(node: ts.Node): string {
  if (ts.isStringLiteralLike(node)) return JSON.stringify(node.text);
  const parts: string[] = [];
  ts.forEachChild(node, (child) => void parts.push(outlineOf(child)));
  return ts.isToken(node) ? node.getText() : `${node.kind}(${parts.join()})`;
}

/** `server.getCapabilities()`, with or without a default, which it never needs. */
function readsCapabilities(value: ts.Node): boolean {
  const node = unwrap(value);
  return ts.isBinaryExpression(node) && /^(\?\?|\|\|)$/.test(node.operatorToken.getText())
    ? readsCapabilities(node.left)
    : methodCall(node)?.name === 'getCapabilities';
}

/** The parts of the handler, or the reason why it cannot be converted. */
export function initializeResultOf(program: Program, found: MethodHandler): InitializeResult | string {
  const definitionOf = (node: ts.Node | undefined): ts.Node | undefined => node && soleDefinitionOf(program, node);
  const [fn, ...otherFunctions] = program.flow.functionsOf(handlerOf(found));
  const isOnlyUsedHere = (mentionsOf(program).get(fn!) ?? []).every((mention) => contains(found.call, mention));
  if (!fn || !bodyOf(fn) || otherFunctions.length > 0 || !isOnlyUsedHere)
    return 'its function is also used elsewhere, or cannot be traced';
  const [construction, ...others] = serversIn(program, found.receiver).flatMap((server) =>
    constructionsOf(program, server),
  );
  if (!construction?.arguments?.length || construction.arguments.some(ts.isSpreadElement) || others.length > 0)
    return 'its server is not built in one place';
  const [result, ...otherResults] = returnedBy(fn);
  const literal = definitionOf(result && unwrap(result));
  const isPlain = (member: ts.ObjectLiteralElementLike): boolean =>
    [...MOVED, 'protocolVersion'].includes(keyOf(member) ?? '');
  if (!result || !literal || otherResults.length > 0 || !ts.isObjectLiteralExpression(literal))
    return 'it does not return one object that is written out';
  if (!literal.properties.every(isPlain) || writesTo(program, unwrap(result)).length > 0)
    return 'its result has fields that the server has no option for';
  const version = valueUnder(literal, 'protocolVersion');
  const pinned = version && !negotiatesAsSdk(program, fn, version) ? version : undefined;
  if (pinned && !(isFixedVersion(program, pinned) && isAvailableAt(program, pinned, construction)))
    return 'your code chooses its `protocolVersion`, which the SDK takes from `supportedProtocolVersions`';
  const servesHttp = connectionsOf(program).some(
    ({ call, transports }) => program.inGroupOf(found.call, call) && transports.some(isHttpTransport),
  );
  if (pinned && servesHttp)
    return 'its `protocolVersion` is fixed, and over HTTP `supportedProtocolVersions` would also refuse requests that name another version';

  const options = definitionOf(construction.arguments[1]);
  const built = {
    serverInfo: construction.arguments[0],
    capabilities: valueUnder(options, 'capabilities'),
    instructions: valueUnder(options, 'instructions'),
  };
  const textOf = (node: ts.Node | undefined): string | undefined => node && outlineOf(definitionOf(node)!);
  const changed: InitializeResult['changed'] = pinned ? { protocolVersion: pinned } : {};
  for (const key of MOVED) {
    const value = valueUnder(literal, key);
    if (!value || textOf(value) === textOf(built[key]) || readsCapabilities(value)) continue;
    if (!isAvailableAt(program, value, key === 'capabilities' ? found.call : construction))
      return `its \`${key}\` may not be known yet where the server is built`;
    changed[key] = value;
  }
  const hidden = changed.capabilities && hiddenCapabilityOf(program, changed.capabilities, built.capabilities);
  if (hidden) return `it leaves out the server's \`${hidden}\` capability, which the SDK would advertise`;
  return { fn, result, construction, changed, built };
}
