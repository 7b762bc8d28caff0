// What a server with no SDK sends besides its replies, and by which way.
import { startsOf } from '../../../src/analysis/sources.js';
import { unique } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  invocationOf,
  isAccess,
  isArgument,
  keyOf,
  methodCall,
  rootOf,
  valueOfMember,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf, isGlobal } from '../../../src/engine/syntax/scopes.js';
import { isInLogCall } from '../../../src/mcp/logging.js';
import { nodesReachedFrom } from './branches.js';
import { isStandardStream } from './entries.js';
import { expressionsBehind } from './requests.js';
import type { RawServer } from './servers.js';
import { lookupAt } from './session-values.js';
import { requestPathsOf } from './request-paths.js';

export interface Outgoing {
  node: ts.Node;
  method: string;
  kind: 'question' | 'change' | 'log' | 'progress';
}

const KINDS: readonly [Outgoing['kind'], RegExp][] = [
  ['question', /\b(elicitation\/create|sampling\/createMessage|roots\/list)\b(?!_)/],
  ['change', /\bnotifications\/((tools|prompts|resources|\$\{[^}]*\}s?)\/list_changed|resources\/updated)/],
  ['log', /\bnotifications\/message/],
  ['progress', /\bnotifications\/progress/],
];

/** The first place for each method. */
export function outgoingOf({ program, nodes, branches }: RawServer): Outgoing[] {
  const sent = nodes.flatMap((node): ts.Node[] => {
    if (ts.isPropertyAssignment(node) || ts.isShorthandPropertyAssignment(node))
      return keyOf(node) === 'method' ? startsOf(program, valueOfMember(node)) : [];
    const isText = ts.isStringLiteralLike(node) || ts.isTemplateExpression(node);
    const isGiven = isText && isArgument(node) && !/\s/.test(node.getText()) && !isInLogCall(node);
    return isGiven || (isText && /"method\\?"/.test(node.getText())) ? [node] : [];
  });
  const found = unique(sent)
    .filter((node) => ts.isStringLiteralLike(node) || ts.isTemplateExpression(node))
    .filter((node) => !branches.some(({ label }) => label === node))
    .flatMap((node) =>
      KINDS.flatMap(([kind, pattern]) => {
        const method = pattern.exec(node.getText())?.[0];
        return method ? [{ node, method, kind }] : [];
      }),
    );
  return found.filter(({ method }, index) => found.findIndex((other) => other.method === method) === index);
}

/** A write, in the course of a POST, to a stream that another request opened. */
export function writeToOtherStream(server: RawServer, handler: ts.Node): ts.Node | undefined {
  const { program } = server;
  const reached = nodesReachedFrom(program, [handler]).filter((node) => !requestPathsOf(server).isForOtherVerbs(node));
  const isKept = (node: ts.Node): boolean => {
    if (node.kind === ts.SyntaxKind.ThisKeyword) return true;
    const root = bindingOf(rootOf(node))?.declarations[0];
    const isLookedUp =
      lookupAt(node) !== undefined || (ts.isVariableDeclaration(node) && ts.isForOfStatement(node.parent.parent));
    return isLookedUp || (root !== undefined && ts.isVariableDeclaration(root) && !reached.includes(root));
  };
  const isOwn = (stream: ts.Node): boolean =>
    !expressionsBehind(program, stream).some((node) => isKept(node) || (isAccess(node) && !isOwn(node.expression)));
  return reached.find((node) => {
    const method = methodCall(node);
    const isEvent = method && /^(write|enqueue|writeSSE)$/.test(method.name) && !isGlobal(rootOf(node));
    return isEvent && !isOwn(method.receiver);
  });
}

/** The event with which HTTP+SSE tells a client where to post. */
export const endpointEventOf = ({ nodes }: RawServer): ts.Node | undefined =>
  nodes.find(
    (node) =>
      (ts.isStringLiteralLike(node) || ts.isTemplateHead(node)) &&
      (/event: ?endpoint/.test(node.text) ||
        (node.text === 'endpoint' && (isArgument(node) || keyOf(node.parent) === 'event'))),
  );

/** A way to stdout that does not pass `process.stdout.write` as it is at the time. */
export function bypassOfStdout({ program, nodes }: RawServer): ts.Node | undefined {
  return nodes.find((node) => {
    if (ts.isSourceFile(node)) return /^#!.*\b(bun|deno)\b/.test(node.text);
    if (isGlobal(node)) return /^(Bun|Deno)$/.test(node.text);
    if (isStandardStream(program, node, 'process.stdout.write')) return !invocationOf(node);
    const [target] =
      ts.isCallExpression(node) && /\bwrite(File)?(Sync)?$/.test(node.expression.getText()) ? node.arguments : [];
    return /^(1|.*stdout\.fd|.\/dev\/stdout.)$/.test(target?.getText() ?? '');
  });
}
