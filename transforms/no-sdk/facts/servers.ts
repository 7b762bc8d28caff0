// The servers of a project that answer JSON-RPC themselves.
import { closure, groupBy, memoize, unique } from '../../../src/engine/collections.js';
import type { Project } from '../../../src/engine/project.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { fileOf, keyOf, literalText, methodCall, ownerOf } from '../../../src/engine/syntax/nodes.js';
import { nodesOf } from '../../../src/engine/syntax/parse.js';
import { requestCodeOf } from '../../../src/mcp/call-graph.js';
import { moduleGraphOf } from '../../../src/mcp/module-graph.js';
import { Program } from '../../../src/mcp/program.js';
import { isFramework } from '../../../src/mcp/sdk/frameworks.js';
import { isSdk } from '../../../src/mcp/sdk/routes.js';
import { namesListMethod } from '../../../src/mcp/sdk/uses-mcp.js';
import type { HostCode } from '../../http/host/facts/served-hosts.js';
import { branchAt, describesServer, objectsIn, type Branch } from './branches.js';
import { entriesTo, isConsumed, isStandardStream, type HttpEntry } from './entries.js';
import { mcpHeaderAt, type HeaderUse } from './requests.js';

export interface RawServer extends HostCode {
  files: Set<string>;
  /** Every comparison with a constant and every entry of a table, not only those of MCP. */
  branches: readonly Branch[];
  /** The branches of `initialize` that describe the server. */
  descriptions: readonly Branch[];
  /** Where to report on the server as a whole. */
  place: ts.Node;
  headers: readonly HeaderUse[];
  http: readonly HttpEntry[];
  stdin: readonly ts.Node[];
  unknownEntries: readonly ts.Node[];
  /** The calls of the helpers that an earlier run put in front of it. */
  adapters: readonly ts.CallExpression[];
}

/** The helpers that take the options. Those of release 0.1 end in `Eras`. */
const ADAPTER = /^translate[A-Z]|(Translation|Eras)$/;

const LIST = /^(tools|resources|prompts)\/list$/;

function isNearSdk(project: Project, file: string): boolean {
  const graph = moduleGraphOf(project);
  return graph
    .groupOf(file)
    .some((other) => graph.modulesNamedBy(other).some((module) => isSdk(module) || isFramework(module)));
}

/** The files that load one of these, directly or not, and all that they load. */
function filesAround(project: Project, files: readonly string[]): Set<string> {
  const graph = moduleGraphOf(project);
  const users = graph.sources
    .map(({ fileName }) => fileName)
    .filter((file) => !graph.isTest(file) && files.some((other) => graph.reach(file).has(other)));
  return new Set(users.flatMap((file) => [...graph.reach(file)]));
}

/** SDK v2 takes the names of methods for its handlers, its middleware and its cache hints. */
const isGivenToSdk = ({ parent }: ts.Node): boolean =>
  /^(setRequestHandler|use)$/.test(methodCall(parent)?.name ?? '') ||
  (ts.isPropertyAssignment(parent) && keyOf(parent.parent.parent) === 'cacheHints');

/** The files that name a list method, unless that is for the SDK to answer. Most projects have none. */
export const candidateFilesOf = memoize((project: Project): ts.SourceFile[] => {
  const graph = moduleGraphOf(project);
  const sources = graph.sources.filter(({ fileName }) => !graph.isTest(fileName));
  const says = (word: string): boolean => sources.some(({ text }) => text.includes(word));
  const mayAnswer = (file: string): boolean =>
    !isNearSdk(project, file) || (!graph.usesV1(file) && says('serverInfo') && says('protocolVersion'));
  return sources.filter(
    (source) =>
      namesListMethod(source.text) &&
      nodesOf(source).some(
        (node) => LIST.test(literalText(node) ?? '') && !(isGivenToSdk(node) && isNearSdk(project, source.fileName)),
      ) &&
      mayAnswer(source.fileName),
  );
});

function serverOf(program: Program, all: readonly Branch[], own: readonly Branch[]): RawServer {
  const files = filesAround(program.project, unique(own.map(({ label }) => fileOf(label))));
  const nodes = program.nodes.filter((node) => files.has(fileOf(node)));
  const { http, unknownEntries, way } = entriesTo(
    program,
    own.flatMap(({ code }) => code),
  );
  const inputs = nodes.filter((node) => isStandardStream(program, node, 'process.stdin') && isConsumed(node));
  const onTheWay = inputs.filter((node) => way.has(ownerOf(node)));
  const nearTheWay = inputs.filter((node) => [...way].some((fn) => fileOf(fn) === fileOf(node)));
  // An emitter or a library between stdin and the dispatch hides the way.
  const isOnlyOne = http.length + unknownEntries.length === 0 && unique(inputs.map(fileOf)).length === 1;
  const isLineRead = (node: ts.Node): boolean => keyOf(node.parent) === 'input' || http.length === 0;
  const stdin = [onTheWay, isOnlyOne ? inputs : nearTheWay.filter(isLineRead)].find(({ length }) => length > 0) ?? [];
  return {
    program,
    files,
    nodes,
    has: (node) => files.has(fileOf(node)),
    branches: all.filter(({ label }) => files.has(fileOf(label))),
    descriptions: own.filter(({ method }) => method === 'initialize'),
    place: own[0]!.label,
    headers: nodes.flatMap((node) => mcpHeaderAt(program, node) ?? []),
    http,
    // One hook serves all the readers of the stream.
    stdin: [...groupBy(stdin, fileOf).values()].map(([first]) => first!),
    unknownEntries,
    adapters: nodes
      .filter(ts.isCallExpression)
      .filter((call) => ADAPTER.test(program.sdkNameOf(call.expression) ?? '')),
  };
}

/** A server with no `initialize` is known by the list of tools that it writes out. A proxy spreads what it was sent. */
const listsTools = (program: Program, { method, label, code }: Branch): boolean =>
  method === 'tools/list' &&
  !isNearSdk(program.project, fileOf(label)) &&
  objectsIn(program, code).some(({ declared, bases }) => declared.has('tools') && bases.sources.size === 0);

const answersDiscovery = ({ branches, nodes, adapters }: RawServer): boolean =>
  branches.some(({ method }) => method === 'server/discover') &&
  (adapters.length > 0 || nodes.some((node) => keyOf(node) === 'resultType'));

export const rawServersOf = memoize((project: Project) => serversAmong(project, candidateFilesOf(project)));

function serversAmong(project: Project, candidates: readonly ts.SourceFile[]): RawServer[] {
  const graph = moduleGraphOf(project);
  const files = filesAround(
    project,
    candidates.map(({ fileName }) => fileName),
  );
  const program = new Program(
    project,
    // With their tests, which have to follow where a function loses a parameter.
    graph.sources.filter(
      ({ fileName }) =>
        files.has(fileName) || (graph.isTest(fileName) && [...graph.reach(fileName)].some((file) => files.has(file))),
    ),
  );
  const all = program.nodes.flatMap((node) => (program.inTest(node) ? [] : (branchAt(program, node) ?? [])));
  const byFile = (branches: Branch[]): RawServer[] =>
    [...groupBy(branches, ({ label }) => fileOf(label)).values()].map((own) => serverOf(program, all, own));
  // The SDK answers `initialize` itself, before any handler of its own could.
  const isInSdkHandler = ({ label }: Branch): boolean => requestCodeOf(program).has(ownerOf(label));
  const parts = byFile(all.filter((branch) => describesServer(program, branch) && !isInSdkHandler(branch)));
  // Dispatchers behind one entry are one server.
  const sitesOf = ({ http, stdin, unknownEntries }: RawServer): ts.Node[] => [
    ...http.map(({ site }) => site),
    ...stdin,
    ...unknownEntries,
  ];
  const groups = groupBy(parts, (part) => {
    const linked = closure([part], (from) =>
      parts.filter((other) => sitesOf(other).some((site) => sitesOf(from).includes(site))),
    );
    return parts.find((other) => linked.has(other));
  });
  const servers = [...groups.values()].map((group) =>
    group.length === 1
      ? group[0]!
      : serverOf(
          program,
          all,
          group.flatMap(({ descriptions }) => descriptions),
        ),
  );
  const silent = all.filter(
    (branch) => !servers.some((server) => server.files.has(fileOf(branch.label))) && listsTools(program, branch),
  );
  return [...servers, ...byFile(silent)].filter(
    (server) => server.branches.some(({ method }) => LIST.test(method)) && !answersDiscovery(server),
  );
}
