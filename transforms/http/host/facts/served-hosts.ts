// The programs that serve new clients over HTTP, and the calls that hand a request to the SDK.
import { derivationOf } from '../../../../src/analysis/derivation.js';
import { startsOf } from '../../../../src/analysis/sources.js';
import { groupBy, memoize } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import { fileOf, methodCall, valueUnder } from '../../../../src/engine/syntax/nodes.js';
import type { Program } from '../../../../src/mcp/program.js';
import { entriesOf, pinnedEntriesOf, type Entry } from '../../../../src/mcp/serving.js';

/** The code of one program, outside tests. */
export interface HostCode {
  program: Program;
  nodes: ts.Node[];
  has(node: ts.Node): boolean;
}

export interface ServedHost extends HostCode {
  entries: Entry[];
}

/** One for each group of files that has any of these entries on HTTP. */
export function hostsServing(program: Program, entries: readonly Entry[]): ServedHost[] {
  const { graph } = program;
  const groups = groupBy(
    entries.filter(({ isHttp }) => isHttp),
    ({ call }) => graph.groupOf(fileOf(call)),
  );
  return [...groups].map(([group, own]) => {
    const files = new Set(group.filter((file) => !graph.isTest(file)));
    const has = (node: ts.Node): boolean => files.has(fileOf(node));
    return { program, entries: own, nodes: program.nodes.filter(has), has };
  });
}

export const servedHostsOf = memoize((program: Program): ServedHost[] =>
  hostsServing(program, [...entriesOf(program), ...pinnedEntriesOf(program)]),
);

/** A call that gives an HTTP request to a transport or to a handler. */
export interface Dispatch {
  call: ts.CallExpression;
  request: ts.Node;
  /** What Node's transport or handler writes to. Undefined where the call returns a web `Response`. */
  response: ts.Node | undefined;
  /** The body, if the host has parsed it. */
  body: ts.Node | undefined;
}

export const dispatchesOf = memoize(({ program, entries, nodes }: ServedHost): Dispatch[] => {
  const handlers = new Set<ts.Node>(entries.map(({ call }) => call));
  const adapters = new Set<ts.Node>(program.callsOfFunction('toNodeHandler'));
  const isMadeBy = (makers: ReadonlySet<ts.Node>, callee: ts.Node): boolean =>
    program.flow.valuesOf(callee).some(({ kind }) => kind === 'opaque' || kind === 'modelled') &&
    startsOf(program, callee, (start) => makers.has(start)).some((start) => makers.has(start));
  // Helpers may stand between a handler and its `fetch`.
  const isHandler = (node: ts.Node): boolean =>
    derivationOf(program, node, (source) => handlers.has(source)).some((source) => handlers.has(source));
  const ofTransports = new Map(
    program
      .callsOfMethod(['handleRequest'], 'transport')
      .map(({ call, owners }) => [call, owners.every(({ path }) => !path[0]!.startsWith('Web'))]),
  );
  return nodes.filter(ts.isCallExpression).flatMap((call): Dispatch[] => {
    const [request, second, third] = call.arguments;
    if (!request || program.flow.callees.has(call)) return [];
    if (ofTransports.get(call) ?? isMadeBy(adapters, call.expression))
      return [{ call, request, response: second, body: third }];
    const method = methodCall(call);
    return ofTransports.has(call) ||
      (method?.name === 'fetch'
        ? [method.receiver, method.access].some(isHandler)
        : isMadeBy(handlers, call.expression))
      ? [{ call, request, response: undefined, body: valueUnder(second, 'parsedBody') }]
      : [];
  });
});
