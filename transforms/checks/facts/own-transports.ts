// The classes and objects of the project that are transports, and what they are connected to.
import { unique } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { ownerOf, valueUnder } from '../../../src/engine/syntax/nodes.js';
import { fieldsNamed } from '../../../src/analysis/fields.js';
import type { Value } from '../../../src/analysis/flow/cells.js';
import { annotationOf } from '../../../src/analysis/flow/types.js';
import type { Program } from '../../../src/mcp/program.js';
import { hasRole } from '../../../src/mcp/sdk/roles.js';
import { entriesOf } from '../../../src/mcp/serving.js';

/** `both-eras` and `old-era` are a server's. */
export type Use = 'client' | 'both-eras' | 'old-era';

type Connected = [use: Use, given: ts.Node | undefined];

export interface OwnTransport {
  /** The class or the object that has `send`. */
  node: ts.Node;
  /** Empty when nothing outside tests connects it. */
  uses: Use[];
}

/** The types that a class implements, or that an object is declared with. */
function typesOf(node: ts.Node): readonly ts.Node[] {
  if (ts.isClassLike(node))
    return (node.heritageClauses ?? []).flatMap(({ types }) => types.map(({ expression }) => expression));
  const { parent } = node;
  const declaration = ts.isReturnStatement(parent) || ts.isParenthesizedExpression(parent) ? ownerOf(node) : parent;
  const type = annotationOf(declaration);
  return type && ts.isTypeReferenceNode(type) ? [type.typeName] : [];
}

function connectedTransports(program: Program): Connected[] {
  return [
    ...program
      .callsOfMethod(['connect'], 'client', 'mcp-server', 'server')
      .map(({ call, owners }): Connected => [
        owners.some((owner) => hasRole(owner, 'client')) ? 'client' : 'old-era',
        call.arguments[0],
      ]),
    ...entriesOf(program).map(({ name, call }): Connected => [
      name === 'connectHttp' ? 'old-era' : 'both-eras',
      name.startsWith('serveStdio') ? valueUnder(call.arguments[1], 'transport') : call.arguments[1],
    ]),
  ];
}

export function ownTransportsOf(program: Program): OwnTransport[] {
  const { flow } = program;
  const holders = unique(fieldsNamed(program, 'send').map(({ holder }) => holder));
  const connected = holders.length > 0 ? connectedTransports(program) : [];
  return holders.flatMap((node): OwnTransport[] => {
    const isSubclass = ts.isClassLike(node) && program.withRole(flow.slot('this', node), 'transport').length > 0;
    if (isSubclass || !(ts.isClassLike(node) || ts.isObjectLiteralExpression(node))) return [];
    const isIt = (value: Value): boolean => value.node === node && value.kind !== 'class';
    const uses = connected.flatMap(([use, given]) =>
      given && !program.inTest(given) && flow.lineageOf(given).some(isIt) ? [use] : [],
    );
    return uses.length > 0 || typesOf(node).some((type) => program.sdkNameOf(type) === 'Transport')
      ? [{ node, uses }]
      : [];
  });
}
