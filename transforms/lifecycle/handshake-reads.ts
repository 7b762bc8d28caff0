// On stdio the SDK's getters know nothing of a 2026-07-28 client, so each read goes to the request.
import type { Value } from '../../src/analysis/flow/cells.js';
import { removeUnusedCode } from '../../src/analysis/unused-code-edits.js';
import type { Edit } from '../../src/engine/edits.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { accessOn, ownerOf } from '../../src/engine/syntax/nodes.js';
import { insertAt, replaceRange } from '../../src/engine/syntax/rewrite.js';
import { fixed, review, type Fix, type Observation } from '../../src/engine/transform.js';
import { callersOf } from '../../src/mcp/call-graph.js';
import { ContextPassing } from '../../src/mcp/context-passing/context-passing.js';
import { contextUseAt, mayChange, type ContextUse } from '../../src/mcp/context-passing/context-use.js';
import { LocalNames } from '../../src/mcp/context-passing/local-names.js';
import { isNamedInTests } from '../../src/mcp/context-passing/tests.js';
import { unusedAfter } from '../../src/mcp/context-passing/unused-servers.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import { REMEMBERED_READS, type Hook } from '../../src/mcp/hooks.js';
import type { Program } from '../../src/mcp/program.js';
import { outerServerOf } from '../../src/mcp/sdk/roles.js';
import { plansOf } from '../../src/mcp/server-plan.js';
import { serversIn } from '../../src/mcp/serving.js';
import { callPathsOf } from '../../src/mcp/call-paths.js';
import { clientReadsNear, isPlainServer, type ClientRead } from './facts/client-reads.js';
import { MESSAGES } from './handshake-messages.js';

const FROM_REQUEST = { getClientVersion: 'clientVersion', getClientCapabilities: 'clientCapabilities' };
const REMEMBERED = { getClientVersion: 'latestClientVersion', getClientCapabilities: 'latestCapabilities' };
const REGISTRIES = [
  'registerTool',
  'registerPrompt',
  'registerResource',
  'registerAppTool',
  'registerAppResource',
  'setRequestHandler',
  '_registeredTools',
  '_requestHandlers',
];

/** `receiver.method(…` up to `end` becomes `opening`, the receiver and `rest`. Comments in between stay. */
export function asFunctionCall(receiver: ts.Node, opening: string, end: number, rest: string): Edit[] {
  const { text } = receiver.getSourceFile();
  const comments = text.slice(receiver.end, end).match(/\/\*[^]*?\*\/|\/\/.*\r?\n/g) ?? [];
  return [
    insertAt(receiver, receiver.getStart(), opening),
    replaceRange(receiver, receiver.end, end, comments.map((comment) => ` ${comment}`).join('') + rest),
  ];
}

function remembered(program: Program, { call, receiver, getter, isBound }: ClientRead): Observation[] {
  const helper = requestHelper(program.project, call, REMEMBERED[getter]);
  // The rest of an optional chain was skipped when there was no server.
  const next = ts.isOptionalChain(call) ? accessOn(call) : undefined;
  const unguarded = next && ts.isOptionalChain(next) && !next.questionDotToken ? next : undefined;
  const fix: Fix = [
    helper,
    ...asFunctionCall(receiver, `${isBound ? '() => ' : ''}${helper.local}(`, call.end, ')'),
    ...(unguarded
      ? [insertAt(call, unguarded.expression.end, ts.isPropertyAccessExpression(unguarded) ? '?' : '?.')]
      : []),
  ];
  return [
    fixed(call, MESSAGES.remembered('read'), fix),
    ...(callPathsOf(program)(call).outside ? [review(call, MESSAGES['read-early'](call), [])] : []),
  ];
}

/** One fix for all, as they may share the functions that get a parameter. */
function fromRequest(program: Program, uses: ReadonlyMap<ClientRead, ContextUse>): Observation[] {
  if (uses.size === 0) return [];
  const unusedCode = unusedAfter(program, [], [...uses.values()])!;
  const passing = new ContextPassing([...uses.values()], unusedCode, new LocalNames());
  const reads = [...uses.keys()];
  const edits = reads.flatMap(({ call, receiver, getter }): Fix => {
    const helper = requestHelper(program.project, call, FROM_REQUEST[getter]);
    return [helper, ...asFunctionCall(receiver, `${helper.local}(`, call.end, `, ${passing.nameAt(call)})`)];
  });
  const fix = [...passing.fix, ...removeUnusedCode(unusedCode), ...edits];
  return [fixed(reads[0]!.call, MESSAGES['from-request'](), fix)];
}

/** Over HTTP the SDK fills in the getters itself. */
function isOnlyOverHttp(program: Program, receiver: ts.Expression): boolean {
  const servers = serversIn(program, receiver).map(outerServerOf);
  const entries = plansOf(program).map(({ entry }) => entry);
  const kindsOf = (server: Value): boolean[] =>
    entries.flatMap(({ servers: served, isHttp }) => (served.includes(server) ? [isHttp] : []));
  return (
    servers.length > 0 &&
    entries.every((entry) => entry.servers.length > 0) &&
    servers.every((server) => kindsOf(server).length > 0 && kindsOf(server).every(Boolean))
  );
}

/** The rewrites of a group's reads, and whether a wrapper has to remember the client for them. */
export function rewriteReads(
  program: Program,
  near: ts.Node,
  hasHooks: boolean,
  oldClientsOnly: readonly Hook[],
): { found: Observation[]; needsMemory: boolean } {
  const unrun = oldClientsOnly
    .flatMap(({ functions }) => functions)
    .filter((fn) => callersOf(program, fn).length === 0);
  const reads = clientReadsNear(program, near).filter(
    ({ call, receiver }) => !unrun.includes(ownerOf(call)) && !isOnlyOverHttp(program, receiver),
  );
  // A test that picks a handler up where it is registered may call it with no context.
  const isTested = REGISTRIES.some((name) => isNamedInTests(program, near, name));
  const uses = new Map(
    reads.flatMap((read) => {
      const use =
        read.isBound || isTested || !isPlainServer(program, read.receiver)
          ? undefined
          : contextUseAt(program, read.call, read.getter);
      return use && mayChange(program, use, 'handshake') ? [[read, use] as const] : [];
    }),
  );
  const needsMemory =
    uses.size < reads.length ||
    REMEMBERED_READS.some((name) => program.callsOfFunction(name).some((call) => program.inGroupOf(near, call)));
  // A client has one name, so no signature need change for it once it is remembered. Capabilities are a request's own.
  if (needsMemory || hasHooks) for (const read of reads) if (read.getter === 'getClientVersion') uses.delete(read);
  const rest = reads.filter((read) => !uses.has(read)).flatMap((read) => remembered(program, read));
  return { found: [...fromRequest(program, uses), ...rest], needsMemory };
}
