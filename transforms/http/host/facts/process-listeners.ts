// A listener that each server adds to an emitter of the process. One more, added once, can publish its changes to all.
import { areVisibleAt } from '../../../../src/analysis/visibility.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  contains,
  descendants,
  fileOf,
  methodCall,
  ownerOf,
  parametersOf,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf, isUseOfBinding } from '../../../../src/engine/syntax/scopes.js';
import { callsLeadingTo } from '../../../../src/mcp/call-graph.js';
import { guardsOf } from '../../../../src/mcp/notifications/guards.js';
import type { ChangeHost } from './change-sources.js';
import type { PublishPlace } from './publish-places.js';

const isEventEmitter = ({ program }: ChangeHost, node: ts.Node): boolean =>
  program.flow.lineageOf(node).some(({ module = '' }) => /^(node:)?events$/.test(module));

/** Declared at the top of a file, never assigned again, and there when `statement` runs. */
const isConstantAt = (name: ts.Node, statement: ts.Node): boolean =>
  areVisibleAt([name], statement) &&
  (bindingOf(name)?.declarations ?? []).every(
    (declaration) =>
      !ts.isVariableDeclaration(declaration) || (ts.getCombinedNodeFlags(declaration) & ts.NodeFlags.Const) !== 0,
  );

/** `place` is in the listener that `registration` adds. Undefined unless every server adds it, and it asks nothing of its server. */
export function processListenerFor(
  host: ChangeHost,
  registration: ts.Node,
  place: PublishPlace,
): PublishPlace | undefined {
  const { program, builder } = host;
  const method = methodCall(registration);
  const [event, given] = method?.call.arguments ?? [];
  const listener = ownerOf(place.anchor);
  if (!method || !event || !given || !/^(on|addListener)$/.test(method.name) || !ts.isIdentifier(method.receiver))
    return undefined;
  const isAlwaysAdded =
    builder.nodes.has(registration) &&
    [...callsLeadingTo(program, [registration])].every(
      (step) => !builder.nodes.has(step) || guardsOf(step).length === 0,
    );
  const [added, ...others] = program.flow.functionsOf(given);
  const isDirect = added === listener && others.length === 0 && guardsOf(place.anchor).length === 0;
  if (
    !isAlwaysAdded ||
    !isDirect ||
    !isEventEmitter(host, method.receiver) ||
    fileOf(listener) !== fileOf(registration)
  )
    return undefined;

  const top = ts.findAncestor(registration, ({ parent }) => ts.isSourceFile(parent))!;
  const [parameter] = parametersOf(listener);
  const isParameter = (name: ts.Node): boolean =>
    parameter !== undefined && bindingOf(name)!.declarations.every((declaration) => contains(parameter, declaration));
  const needs = [...place.conditions, ...place.operands].flatMap(({ node }) => descendants(node));
  const names = needs.filter(isUseOfBinding);
  const takesParameter = names.some(isParameter);
  const outer = [
    method.receiver,
    ...descendants(event),
    ...(takesParameter && parameter!.type ? descendants(parameter!.type) : []),
  ];
  // A listener that waits first may be fetching what the change is about.
  const waits = descendants(bodyOf(listener)!, true).some(
    (node) => ts.isAwaitExpression(node) && node.end <= place.anchor.pos,
  );
  // One more listener would hide an unhandled error, and upset code that counts them.
  const isNoticed =
    /error/.test(event.getText()) || program.readsOf('listenerCount', 'listeners', 'removeAllListeners').length > 0;
  const isSelfContained =
    !isNoticed &&
    !waits &&
    (!takesParameter || ts.isIdentifier(parameter!.name)) &&
    ![...needs, ...outer].some(({ kind }) => kind === ts.SyntaxKind.ThisKeyword) &&
    [...names.filter((name) => !isParameter(name)), ...outer.filter(isUseOfBinding)].every((name) =>
      isConstantAt(name, top),
    );
  const head = `${method.access.getText()}(${event.getText()}, (${takesParameter ? parameter!.getText() : ''}) =>`;
  return isSelfContained ? { ...place, anchor: top, isBefore: true, listenerHead: head } : undefined;
}
