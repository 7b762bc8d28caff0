// Places that name the session's header, and that are no plain read of it.
import { derivesFrom } from '../../../../src/analysis/derivation.js';
import { memoize } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  descendants,
  fileOf,
  isAccess,
  isArgument,
  keyOf,
  methodCall,
  outermost,
  type Invocation,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import { isInLogCall } from '../../../../src/mcp/logging.js';
import { isHandedIn } from '../../facts/bookkeeping.js';
import type { Host } from '../../facts/endpoints.js';
import { isLogged } from '../../facts/member-chains.js';
import { SESSION_HEADER, headerReadBy, sessionSignsOf } from '../../facts/session-signs.js';
import { membershipTestsAt } from '../../host/facts/membership.js';
import { regExpOf } from '../../host/facts/method-lists.js';
import { isCallOfPackage } from './package-callbacks.js';

const HEADER = 'mcp-session-id';

/** The header's name, a part of it that can mean nothing else, or a pattern for it. A longer string does not count. */
function namesHeader(node: ts.Node): boolean {
  if (ts.isRegularExpressionLiteral(node))
    return /session/i.test(node.text) && (regExpOf(node.text)?.test(HEADER) ?? false);
  const isText = ts.isStringLiteralLike(node) || ts.isTemplateHead(node) || ts.isTemplateTail(node);
  const text = isText ? node.text.toLowerCase() : '';
  return /mcp-session|session-id/.test(text) && HEADER.includes(text) && !ts.isTypeNode(node.parent);
}

const headerNamesOf = memoize((host: Host): ts.Node[] => host.nodes.filter(namesHeader));

/** A look at a request's headers, or at their names, for a name that may be the session's. */
const headerLookupsOf = memoize((host: Host): ts.Node[] => {
  const { program, nodes } = host;
  const [mentions, signs] = [headerNamesOf(host), sessionSignsOf(host)];
  const isOfHeaders = derivesFrom(
    program,
    (part) =>
      (isAccess(part) || ts.isBindingElement(part)) && /^(headers(Distinct)?|rawHeaders)$/.test(keyOf(part) ?? ''),
  );
  const isMention = derivesFrom(program, (part) => mentions.includes(part));
  const isLookup = (node: ts.Node): boolean => {
    const method = methodCall(node);
    const [name, value] = method?.call.arguments ?? [];
    if (name && !value && /^(header|getHeader|get)$/.test(method!.name) && isHandedIn(host, node))
      return isMention(name);
    return membershipTestsAt(node).some(
      ({ subject, names }) => [subject, names].some(isOfHeaders) && [subject, names].some(isMention),
    );
  };
  const files = new Set(nodes.filter((node) => ts.isIdentifier(node) && /headers?/i.test(node.text)).map(fileOf));
  const isOdd = (mention: ts.Node): boolean => !ts.findAncestor(mention, (outer) => signs.headerReads.has(outer));
  const near = new Set([...files, ...mentions.map(fileOf)]);
  return (mentions.some(isOdd) ? nodes : []).filter(
    (node) =>
      near.has(fileOf(node)) &&
      isLookup(node) &&
      !SESSION_HEADER.test(headerReadBy(program, node) ?? '') &&
      !isLogged(program, node),
  );
});

/** Whether a value chooses between ways out of a function, or is what a callback answers. */
function decidesControlFlow(node: ts.Node): boolean {
  const step = ts.findAncestor(node, (outer) => ts.isStatement(outer) || ts.isFunctionLike(outer))!;
  const declared = ts.findAncestor(node, (outer) => (outer === step ? 'quit' : ts.isVariableDeclaration(outer)));
  if (declared)
    return (
      bindingOf((declared as ts.VariableDeclaration).name)?.references.some(
        (use) => use.pos >= declared.end && decidesControlFlow(use),
      ) ?? false
    );
  const leaves = (part: ts.Node): boolean =>
    ts.isReturnStatement(part) ||
    ts.isThrowStatement(part) ||
    (ts.isIfStatement(part) && part.elseStatement !== undefined);
  const isFilter = /^(filter|forEach|map)$/.test(methodCall(step.parent)?.name ?? '');
  return ts.isFunctionLike(step) ? !isFilter : descendants(step, true).some(leaves);
}

/** Tests for the header whose outcome cannot be worked out. A new client might skip a check because of one. */
export const untracedHeaderTestsOf = (host: Host): ts.Node[] => headerLookupsOf(host).filter(decidesControlFlow);

/** Where the header is still looked at, or its name is given to another package, once `isGone` code has gone. */
export function headerMentionOf(host: Host, isGone: (node: ts.Node) => boolean): ts.Node | undefined {
  const { program } = host;
  const isForOutsider = (node: ts.Node): boolean => {
    const { parent } = outermost(node);
    if (ts.isVariableDeclaration(parent))
      return bindingOf(parent.name)?.references.some((use) => !isGone(use) && isForOutsider(use)) ?? false;
    if (ts.isPropertyAssignment(parent))
      return parent.name !== node && !/allow|expose|redact/i.test(keyOf(parent) ?? '') && isForOutsider(parent.parent);
    return (
      isArgument(node) &&
      isCallOfPackage(program, parent as Invocation) &&
      !isHandedIn(host, parent) &&
      !isInLogCall(node)
    );
  };
  return (
    headerLookupsOf(host).find((node) => !isGone(node)) ??
    headerNamesOf(host).find((node) => !isGone(node) && isForOutsider(node))
  );
}
