// What a host does for each call that it would now do for each round of one: billing, counting, and other effects.
import { GLOBAL } from '../../../../src/analysis/flow/cells.js';
import { ingredientsOf, textPartsOf } from '../../../../src/analysis/ingredients.js';
import { assignedBy, stepsOfLocalWrite } from '../../../../src/analysis/local-writes.js';
import { writeAt } from '../../../../src/analysis/writes.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import { isExported } from '../../../../src/engine/syntax/exports.js';
import {
  descendants,
  isAssignment,
  isInvocation,
  isWritten,
  literalText,
  methodCall,
  outermost,
  ownerOf,
  squeezed,
  type Invocation,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import { callersOf, isDiscarded, isMadeForEffect } from '../../../../src/mcp/call-graph.js';
import { writtenValueOf } from '../../../../src/mcp/constants.js';
import { isDecided } from '../../../../src/mcp/decisions.js';
import { isOnlyLogged } from '../../../../src/mcp/logging.js';
import type { Program } from '../../../../src/mcp/program.js';
import { onlyComputes } from '../../../../src/mcp/purity.js';
import { callCodeOf, nodesRunFrom } from './call-code.js';
import {
  RATE_LIMIT_PACKAGE,
  TELEMETRY_PACKAGE,
  calleeNameOf,
  goesOutside,
  isOfPackage,
  readsOrChecks,
  writesRecord,
} from './host-calls.js';
import type { ServedHost } from './served-hosts.js';

export interface Meter {
  /** In the middleware or the route. */
  at: ts.Node;
  effect: ts.Node;
  isRateLimit: boolean;
}

/** Middleware that parses, guards or answers a request, and keeps no account of it. */
const KEEPS_NO_ACCOUNT =
  /^(express|fastify|hono|koa|cors|helmet|hpp|compression|multer|raw-body|serve-\w+|swagger-ui-express|connect-timeout|response-time|express-(validator|async-\w+|request-id|http-context)|@(fastify|hono|koa|nestjs)\/[\w-]+)(\/|$)|body-?parser|cookie|session|auth|passport|jwt|oidc|openid|clerk|csrf/;

const SETS_THE_SAME = /^(set|put|p?expire|touch|refresh|resume|pause|use)([A-Z]|ex$|$)/;
const ACQUIRES_OR_RELEASES =
  /^(connect|acquire|release|close|end|destroy|dispose|abort|unlock|disconnect|(on)?finished)$/i;

const textsIn = (code: ts.Node): string[] =>
  descendants(code).flatMap((part) =>
    ts.isTemplateLiteralToken(part) ? part.text : (literalText(writtenValueOf(part)) ?? []),
  );

/** Whether the function around a node, or one that calls it, has some code. */
const isNear = (program: Program, node: ts.Node, test: (part: ts.Node) => boolean): boolean =>
  [node, ...callersOf(program, ownerOf(node))].some((step) => descendants(ownerOf(step)).some(test));

const looksAtCalls = (program: Program, node: ts.Node): boolean =>
  isNear(
    program,
    node,
    (part) => literalText(part) === 'tools/call' || (ts.isNumericLiteral(part) && part.text === '402'),
  );

function writesLogFile(program: Program, call: Invocation): boolean {
  if (!isOfPackage(program, call, /^(node:)?fs\b/)) return false;
  const partsOf = (node: ts.Node): readonly ts.Node[] =>
    isInvocation(node) ? (node.arguments ?? []) : textPartsOf(node);
  const path = ingredientsOf(program, call.arguments?.slice(0, 1) ?? [], partsOf);
  return path.some((part) =>
    /\blogs?\b/i.test(ts.isTemplateExpression(part) ? textsIn(part).join() : (literalText(part) ?? '')),
  );
}

function callHasSideEffect(program: Program, call: Invocation): boolean {
  if (!goesOutside(program, call) || writeAt(program, call)) return false;
  const [name, texts] = [calleeNameOf(call), (call.arguments ?? []).flatMap(textsIn)];
  const isLog = isOfPackage(program, call, TELEMETRY_PACKAGE) || writesLogFile(program, call);
  if (isLog) return looksAtCalls(program, call) && /^(inc|add|append)/.test(name);
  if (writesRecord(call)) return true;
  if ([...texts, ...textsIn(call.expression)].some((text) => /^\s*(insert|update)\s/i.test(text))) return true;
  if (readsOrChecks(call) || SETS_THE_SAME.test(name) || ACQUIRES_OR_RELEASES.test(name)) return false;
  // A call whose answer is used is taken for a check of the caller, unless it is made for tool calls.
  const isAwaited = ts.isAwaitExpression(outermost(call).parent);
  return isMadeForEffect(call) || (isAwaited && looksAtCalls(program, call) && !/^(json|text)$/.test(name));
}

/** `++`, `+=`, `push`, or a new value that is the old one and some more. */
export function accumulates(program: Program, site: ts.Node): boolean {
  const method = methodCall(site);
  if (method ? !writeAt(program, site) : !assignedBy(site) || ts.isDeleteExpression(site)) return false;
  if (!method && !isAssignment(site)) return isWritten(assignedBy(site)!);
  if (isAssignment(site) && site.operatorToken.getText() !== '=') return /^[-+]=$/.test(site.operatorToken.getText());
  if (method && method.name !== 'set') return /^(push|unshift)$/.test(method.name);
  const value = isAssignment(site) ? site.right : method!.call.arguments[1];
  const target = squeezed(isAssignment(site) ? site.left : method!.receiver);
  const isOld = (part: ts.Node): boolean =>
    descendants(writtenValueOf(part)).some((inner) => squeezed(inner) === target);
  return descendants(writtenValueOf(value ?? site), true).some(
    (part) =>
      ts.isBinaryExpression(part) &&
      /^[-+]$/.test(part.operatorToken.getText()) &&
      (part.right.getText() === '1' || descendants(part).some(isOld)),
  );
}

/** The number of requests under way, a request's id, or a count for a log line. */
function isHarmlessCounter(program: Program, site: ts.Node, running: ReadonlySet<ts.Node>): boolean {
  const counter = assignedBy(site);
  if (!counter) return false;
  const goesDown = (node: ts.Node): boolean => /--|-=/.test(node.getText());
  const isUndone = [...running].some(
    (other) =>
      accumulates(program, other) &&
      squeezed(assignedBy(other) ?? other) === squeezed(counter) &&
      goesDown(other) !== goesDown(site),
  );
  const isCompared = (node: ts.Node): boolean => {
    const { parent } = outermost(node);
    return !isDiscarded(node) && ts.isBinaryExpression(parent) && !isAssignment(parent);
  };
  const isUnread = (use: ts.Node): boolean =>
    isWritten(use) ? !isCompared(outermost(use).parent) : isOnlyLogged(program, use);
  const binding = bindingOf(counter);
  return isUndone || (binding !== undefined && !isExported(binding) && binding.references.every(isUnread));
}

/** The chunks of a body are gathered in a variable of the function around their listener. */
function isOfThisRequest(program: Program, site: ts.Node, running: ReadonlySet<ts.Node>): boolean {
  const name = methodCall(site)?.receiver ?? assignedBy(site)!;
  const [declaration] = bindingOf(name)?.declarations ?? [];
  const made = declaration && ts.isVariableDeclaration(declaration) ? declaration.initializer : undefined;
  const isOwn =
    declaration && running.has(declaration) && (!methodCall(site) || (made && ts.isArrayLiteralExpression(made)));
  return Boolean(isOwn) || stepsOfLocalWrite(program, site) !== undefined;
}

/** It counts within a window of time, and answers 429. */
function isRateLimit(program: Program, effect: ts.Node): boolean {
  if (isInvocation(effect) && isOfPackage(program, effect, RATE_LIMIT_PACKAGE)) return true;
  const refuses = (part: ts.Node): boolean => /^(429|TOO_MANY_REQUESTS)$/.test((part as ts.Identifier).text ?? '');
  const isTimed = (part: ts.Node): boolean =>
    isInvocation(part) && /^(now|getTime|p?expire|setTimeout)$/.test(calleeNameOf(part));
  return isNear(program, effect, refuses) && isNear(program, effect, isTimed);
}

/** `isDead` is true of the code that no request of a new client reaches. */
export function metersOf(host: ServedHost, isDead: (node: ts.Node) => boolean): Meter[] {
  const { program } = host;
  const { nodes, steps, handovers, endings, packages } = callCodeOf(host);
  const running = new Set(nodesRunFrom(program, nodes, steps));
  const hasSideEffect = (node: ts.Node): boolean =>
    !handovers.includes(node) &&
    (accumulates(program, node)
      ? !isOfThisRequest(program, node, running) && !isHarmlessCounter(program, node, running)
      : isInvocation(node) && callHasSideEffect(program, node));
  const inHooks = endings.flatMap(({ at, nodes: own }) => (running.has(at) || isAssignment(at) ? [] : own));
  const seen = new Set<ts.Node>();
  const own = [...nodes, ...inHooks].flatMap((at): Meter[] => {
    if (isDead(at) || isDecided(at, 'safe-to-repeat')) return [];
    const effects = nodesRunFrom(program, [at], steps).filter(
      (node) => !seen.has(node) && hasSideEffect(node) && !isDead(node) && !isDecided(node, 'safe-to-repeat'),
    );
    for (const effect of effects) seen.add(effect);
    const effect = effects.find((found) => !isRateLimit(program, found));
    return effects[0] ? [{ at, effect: effect ?? effects[0], isRateLimit: !effect }] : [];
  });
  const foreign = packages.flatMap(({ at, value }): Meter[] => {
    const { module = '' } = value;
    if (isDecided(at, 'safe-to-repeat')) return [];
    if (RATE_LIMIT_PACKAGE.test(module)) return [{ at, effect: at, isRateLimit: true }];
    const isKnown =
      onlyComputes(value) || TELEMETRY_PACKAGE.test(module) || KEEPS_NO_ACCOUNT.test(module) || module === GLOBAL;
    return isKnown ? [] : [{ at, effect: at, isRateLimit: false }];
  });
  return [...own, ...foreign];
}
