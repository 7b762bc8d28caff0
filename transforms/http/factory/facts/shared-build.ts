// How the one server of all HTTP clients can become one for each, or what keeps it from that.
import { Value } from '../../../../src/analysis/flow/cells.js';
import { isConstOrImport } from '../../../../src/analysis/narrowing.js';
import { memoize, unique } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  bodyOf,
  contains,
  invocationOf,
  isArgument,
  isAssignment,
  isWritten,
  keyOf,
  methodCall,
  outermost,
  ownerOf,
  rootOf,
  unwrap,
  type Access,
} from '../../../../src/engine/syntax/nodes.js';
import { isMadeForEffect, requestCodeOf } from '../../../../src/mcp/call-graph.js';
import { isInLogCall } from '../../../../src/mcp/logging.js';
import { Program } from '../../../../src/mcp/program.js';
import { connectionsOf, isStdioTransport, type Connection } from '../../../../src/mcp/serving.js';
import { comesFrom, memberUsesOf, setsUp } from '../../../stdio/facts/later-uses.js';
import { awaits, isEnvironmentRead, meansTheSameAt, widenedIn } from '../../../stdio/facts/movable.js';
import { neverRuns } from '../../../stdio/facts/never-runs.js';
import { Blocker, blockerAt } from '../../../stdio/facts/blocker.js';
import { clientCodeOf } from '../../../stdio/facts/start-up.js';
import type { Steps } from '../../../stdio/facts/steps.js';
import { overrideIn } from '../../../stdio/facts/trace.js';
import type { Endpoint, Host } from '../../facts/endpoints.js';
import { reconnectionsOf, sharedConnectionsOf } from './freshness.js';
import { repeatedBuildOf, type BuildCode } from './repeatable-build.js';
import { serverExpressionAround } from './server-expression.js';
import { closeAccessAt, isRedundantClose, removableCloseAt } from './shared-closings.js';
import { rewriteBlockerOf, sdkClassOf } from './shared-liftable.js';
import { separationOf, type Separation } from './shared-once.js';
import { importersOf, readersOf, type Importer, type Readers } from './shared-readers.js';
import { ReferenceGraph, type Link, type ServerReference } from './shared-references.js';
import { buildCodeOf, hasSameSteps, stepsAt } from './shared-steps.js';
import { isExclusiveWith, membersUsedBy } from './shared-uses.js';
import { isExport } from './shared-variable.js';

/** What becomes of the reads of a reference to the server. */
export interface Uses {
  serverReference: ServerReference;
  /** The statements that set the server up there. */
  steps: Steps;
  readers: Readers;
  /** For a connection, the references by which its request closes the server. */
  closedBy: Map<Link, ts.Node[]>;
  /** The statements that close a server which would serve nobody. */
  removed: ts.Statement[];
  /** The references that serve another transport, and can build the server themselves. */
  elsewhere: ts.Node[];
  /** The references that go on using one instance. */
  remaining: ts.Node[];
  isAsync: boolean;
}

export interface UndeliveredLog {
  statement: ts.Statement;
  server: ts.Identifier;
  /** Whether stdio serves that instance. Its variable may then come to be set only once stdio is served. */
  isShared: boolean;
}

export interface SharedBuild {
  /** For each reference, after those that pass it the server. */
  uses: Uses[];
  servers: Value[];
  /** Whether the build may throw, wait or log, and so has to run at start-up. */
  isEager: boolean;
  /** The reads of `process.env` that an earlier check narrowed. They need a `!` inside a function. */
  checkedSettings: ts.Node[];
  /** The calls of the server's `close` that can close the only transport instead. */
  transportClosings: Map<Access, ts.Node>;
  /** The calls of `isConnected` that go on asking an instance which no client gets. */
  statusReads: Access[];
  /** The logs that go on using that instance. They reached no HTTP client, and would now throw. */
  undeliveredLogs: UndeliveredLog[];
  isPerRequest(node: ts.Node): boolean;
}

const NO_READERS: Readers = { functions: new Map(), references: [] };
const isIn = (code: readonly ts.Node[], node: ts.Node): boolean => code.some((part) => contains(part, node));

/** Whether a part of a literal goes straight into a response or a log. */
function isShown(program: Program, part: ts.Node): boolean {
  const literal = ts.findAncestor(
    part,
    ({ parent }) =>
      !ts.isObjectLiteralExpression(parent) && !ts.isPropertyAssignment(parent) && !ts.isTemplateExpression(parent),
  )!;
  const method = methodCall(literal.parent);
  const isResponse =
    method !== undefined && /^(json|send|end)$/.test(method.name) && !program.flow.callees.has(method.call);
  return isResponse || isInLogCall(part);
}

class SharedBuildAnalysis {
  private readonly program: Program;
  private readonly endpoints: Endpoint[];
  private readonly connects: ts.Node[];
  private readonly servers: Value[];
  /** The references on the way to a connection that is not over HTTP. */
  private readonly servedElsewhere: Set<ts.Node>;
  private readonly uses = new Map<ServerReference, Uses>();
  private readonly transportClosings = new Map<Access, ts.Node>();
  private readonly statusReads = new Set<Access>();
  private readonly undeliveredLogs = new Set<UndeliveredLog>();
  /** Set if the build cannot be repeated as it is. */
  private unrepeatable: BuildCode | undefined;

  constructor(
    private readonly host: Host,
    private readonly connections: readonly Connection[],
    private readonly referenceGraph: ReferenceGraph,
  ) {
    const { program } = host;
    this.program = program;
    this.endpoints = host.endpoints.filter((endpoint) =>
      endpoint.connections.some((found) => connections.includes(found)),
    );
    this.connects = connections.map(({ call }) => call);
    this.servers = unique(connections.flatMap(({ servers }) => servers));
    const others = new ReferenceGraph(program, () => false);
    for (const other of connectionsOf(program))
      if (!connections.includes(other) && other.servers.some((server) => this.servers.includes(server)))
        others.follow(other.receiver);
    this.servedElsewhere = new Set(
      others.serverReferences.flatMap(({ outgoing }) => outgoing.map(({ reference }) => reference)),
    );
  }

  find(): SharedBuild | Blocker {
    const { program, servers, connections, referenceGraph } = this;
    const members = memberUsesOf(program, servers);
    const refusal =
      blockerAt(
        'overridden',
        connections.map((connection) => overrideIn(program, connection, members)).find(Boolean),
      ) ?? blockerAt('untraced', referenceGraph.untraced);
    if (refusal) return refusal;

    for (const serverReference of referenceGraph.serverReferences) {
      const found = this.usesOf(serverReference);
      if (found instanceof Blocker) return found;
      this.uses.set(serverReference, found);
    }
    const uses = [...this.uses.values()];
    const code = buildCodeOf(program, uses, this.connects, (node) => isPerRequest(this.host, node));
    const run = repeatedBuildOf(program, code, servers);
    if (run instanceof Blocker) {
      this.unrepeatable = code;
      return run;
    }

    const widened = [
      ...uses.flatMap(({ serverReference, steps }) => (serverReference.kind === 'getter' ? [] : steps.groups)),
      ...code.values.map((value) => [value]),
    ].flatMap(widenedIn);
    const held = code.holders.map((node) => program.flow.cell(node));
    const isLate = (use: Access): boolean =>
      setsUp(use) &&
      !run.nodes.has(use) &&
      !neverRuns(program, use) &&
      (comesFrom(program, use, held) || ts.findAncestor(use, (outer) => run.nodes.has(outer)) !== undefined) &&
      (referenceGraph.serverReferences.some((serverReference) => this.passesToOthers(serverReference)) ||
        !isExclusiveWith(program, use, this.connects));
    return (
      blockerAt('late-set-up', members.find(isLate)?.parent) ??
      blockerAt(
        'immovable',
        uses.flatMap(({ remaining }) => remaining).find((node) => run.nodes.has(node) && !isWritten(node)),
      ) ??
      blockerAt(
        'narrowed',
        widened.find((node) => !isEnvironmentRead(node)),
      ) ??
      uses.map((found) => rewriteBlockerOf(program, found, servers)).find(Boolean) ?? {
        uses,
        servers,
        isEager: run.effect !== 'timeless',
        checkedSettings: widened,
        transportClosings: this.transportClosings,
        statusReads: [...this.statusReads],
        undeliveredLogs: [...this.undeliveredLogs],
        isPerRequest: (node) => isPerRequest(this.host, node),
      }
    );
  }

  separation(): Separation | undefined {
    const [origin, ...others] = this.referenceGraph.serverReferences.filter(({ incoming }) => incoming.length === 0);
    const value = origin?.kind === 'holder' ? origin.holder.value : origin?.kind === 'built' ? origin.node : undefined;
    return (
      this.unrepeatable &&
      separationOf(this.program, this.unrepeatable, others.length === 0 ? value : undefined, this.servers)
    );
  }

  importers(): Importer[] {
    return this.referenceGraph.serverReferences.flatMap((serverReference) =>
      serverReference.kind === 'holder' && !serverReference.holder.owner && sdkClassOf(this.servers)
        ? importersOf(
            this.program,
            serverReference.holder,
            serverReference.outgoing.map(({ reference }) => reference),
          )
        : [],
    );
  }

  private usesOf(serverReference: ServerReference): Uses | Blocker {
    const { program } = this;
    const { outgoing, incoming } = serverReference;
    const stored =
      'holder' in serverReference && isAssignment(serverReference.holder.source)
        ? unwrap(serverReference.holder.source.left)
        : undefined;
    const own = serverReference.references.filter(
      (node) => node !== stored && !outgoing.some(({ reference }) => reference === node),
    );
    const [inTests, running] = [true, false].map((isTest) => own.filter((node) => program.inTest(node) === isTest)) as [
      ts.Node[],
      ts.Node[],
    ];

    const onlyCloses = (node: ts.Node): boolean => {
      const used = isArgument(node) ? (membersUsedBy(program, node) ?? []) : [];
      return used.length > 0 && used.every((use) => keyOf(use) === 'close');
    };
    const building = running.filter(
      (node) => !this.servedElsewhere.has(node) && !onlyCloses(node) && !isExclusiveWith(program, node, this.connects),
    );
    const steps = stepsAt(program, serverReference, building, (node) => isPerRequest(this.host, node));
    if (steps instanceof Blocker) return steps;
    const readers =
      serverReference.kind === 'holder'
        ? readersOf(
            program,
            serverReference.holder,
            steps,
            building.filter((node) => !isWritten(node)),
          )
        : { ...NO_READERS, references: building.filter((node) => isIn(steps.groups.flat(), node)) };

    const outside = running.filter((node) => !readers.references.includes(node));
    const closedBy = new Map(outgoing.map((link) => [link, outside.filter((node) => this.closesItsOwn(link, node))]));
    const others = outside.filter((node) => ![...closedBy.values()].flat().includes(node));
    const blocker = others.map((node) => this.blockerOfUse(serverReference, node)).find(Boolean);
    if (blocker) return blocker;

    const isServedElsewhere = others.some((node) => this.servedElsewhere.has(node)) || outgoing.length === 0;
    const removed = others.flatMap((node) => {
      const closing = isServedElsewhere || serverReference.kind === 'local' ? undefined : closeAccessAt(program, node);
      return (
        (closing &&
          !this.transportClosings.has(closing) &&
          removableCloseAt(program, closing, serverReference.references)) ||
        []
      );
    });
    const left = [...others, ...inTests].filter(
      (node) => !isIn(removed, node) && !this.transportClosings.has(closeAccessAt(program, node)!),
    );
    const [only, ...more] = left.filter((node) => !isExport(node));
    const isAlone =
      only !== undefined &&
      more.length === 0 &&
      this.servedElsewhere.has(only) &&
      (serverReference.kind !== 'holder' || hasSameSteps(program, serverReference.holder, steps, building, only));
    const isAsync =
      awaits(steps.groups.flat()) ||
      (serverReference.kind !== 'getter' &&
        incoming.some(({ from, expression }) => this.uses.get(from)?.isAsync === true || awaits([expression])));
    return {
      serverReference,
      steps,
      readers,
      closedBy,
      removed,
      elsewhere: isAlone ? [only] : [],
      remaining: left.filter((node) => !isAlone || node !== only),
      isAsync,
    };
  }

  /** Whether a reference means the server of the request that a link connects: to close it, to tell its client, or to read its lists. */
  private closesItsOwn({ reference, to }: Link, node: ts.Node): boolean {
    const fn = ownerOf(reference);
    const isLater = ownerOf(node) !== fn || node.pos > reference.pos;
    const key = keyOf(accessOn(node) ?? node.parent) ?? '';
    const concernsOneClient = /^_registered[A-Z]/.test(key) || (isLater && /^send\w+ListChanged$/.test(key));
    return (
      !to &&
      isPerRequest(this.host, reference) &&
      contains(fn, node) &&
      ((isLater && closeAccessAt(this.program, node) !== undefined) || (ownerOf(node) === fn && concernsOneClient)) &&
      ts.isBlock(bodyOf(fn)!)
    );
  }

  private blockerOfUse(serverReference: ServerReference, reference: ts.Node): Blocker | undefined {
    const { program, connects } = this;
    const leavesOthers = this.passesToOthers(serverReference);
    const isForOtherTransport = (node: ts.Node): boolean => !leavesOthers && isExclusiveWith(program, node, connects);
    if (serverReference.outgoing.length === 0 || isForOtherTransport(reference)) return undefined;
    const members = membersUsedBy(program, reference);
    if (!members) return new Blocker('copied', serverExpressionAround(program, reference).parent);
    return members
      .filter((use) => !isForOtherTransport(use))
      .map((use) => {
        const key = keyOf(use) ?? '';
        if (key === 'close')
          return !invocationOf(use) || this.mayClose(use, reference, leavesOthers)
            ? undefined
            : new Blocker('closed-elsewhere', use.parent);
        if (key === 'connect' || neverRuns(program, use)) return undefined;
        if (key === 'isConnected' && this.onlyShowsStatus(use)) {
          this.statusReads.add(use);
          return undefined;
        }
        const log = this.undeliveredLogAt(use, reference);
        if (log) {
          this.undeliveredLogs.add(log);
          return undefined;
        }
        return new Blocker(setsUp(use) ? 'late-set-up' : 'copied', invocationOf(use) ?? use);
      })
      .find(Boolean);
  }

  /**
   * A handler's log went to the transport of the latest request. Without sessions that transport had no stream, so the
   * log was lost.
   */
  private undeliveredLogAt(use: Access, server: ts.Node): UndeliveredLog | undefined {
    const { program, endpoints } = this;
    const call = invocationOf(use);
    const statement = call && isMadeForEffect(call) ? ts.findAncestor(call, ts.isStatement) : undefined;
    const isDropped =
      keyOf(use) === 'sendLoggingMessage' &&
      endpoints.every(({ setUp, hasSessions }) => setUp && !hasSessions) &&
      requestCodeOf(program).has(ownerOf(use));
    const canGuard = statement && ts.isBlock(statement.parent) && ts.isIdentifier(server) && rootOf(use) === server;
    return isDropped && canGuard ? { statement, server, isShared: this.servedElsewhere.size > 0 } : undefined;
  }

  /** With no sessions the server was connected only during a request, so a route that shows this mostly showed `false`. */
  private onlyShowsStatus(use: Access): boolean {
    const call = invocationOf(use);
    const { parent } = outermost(call ?? use);
    return (
      call !== undefined &&
      (ts.isPropertyAssignment(parent) || ts.isTemplateSpan(parent)) &&
      isShown(this.program, parent) &&
      this.endpoints.every(({ setUp, hasSessions }) => setUp && !hasSessions) &&
      !isPerRequest(this.host, use) &&
      !clientCodeOf(this.program).has(ownerOf(use))
    );
  }

  /**
   * Whether stdio or another transport gets its server through the same references as HTTP, and so will get a new one
   * too.
   */
  private passesToOthers({ outgoing, kind }: ServerReference): boolean {
    const isMixed = this.connections.some(({ transports }) => transports.some(isStdioTransport));
    return kind !== 'local' && (isMixed || outgoing.some(({ reference }) => this.servedElsewhere.has(reference)));
  }

  private mayClose(closing: Access, reference: ts.Node, endsOthers: boolean): boolean {
    const { program, endpoints, connections } = this;
    if (isRedundantClose(program, closing, endpoints, endsOthers)) return true;
    const [{ transport, transports }, ...others] = connections as [Connection, ...Connection[]];
    const isTheOne =
      others.length === 0 &&
      transports.length === 1 &&
      this.servedElsewhere.size === 0 &&
      endpoints.every(({ setUp }) => !setUp);
    if (
      !isTheOne ||
      closeAccessAt(program, reference) !== closing ||
      !isConstOrImport(transport) ||
      !meansTheSameAt(transport, closing)
    )
      return false;
    this.transportClosings.set(closing, transport);
    return true;
  }
}

const isPerRequest = ({ endpoints }: Host, node: ts.Node): boolean =>
  endpoints.some(({ setUp }) => setUp?.nodes.has(node));

/** Connections that get their server from the same place, and how that can become a factory. */
export interface SharedServer {
  connections: Connection[];
  build: SharedBuild | Blocker;
  /** What could take the blocker out of the build. */
  separation(): Separation | undefined;
  /** The functions that would get the whole build, if their callers passed them the server. */
  importers: Importer[];
}

export const sharedServersOf = memoize((host: Host): SharedServer[] => {
  // Release 0.1 served such a host through a helper, which the project still has.
  if (host.program.callsOfFunction('standInFor').some(host.has)) return [];
  const referenceGraphOf = (connections: readonly Connection[]): ReferenceGraph => {
    const referenceGraph = new ReferenceGraph(host.program, (node) => isPerRequest(host, node));
    for (const { receiver } of connections) referenceGraph.follow(receiver);
    return referenceGraph;
  };
  let groups: { connections: Connection[]; places: ts.Node[] }[] = [];
  for (const connection of unique([...sharedConnectionsOf(host), ...reconnectionsOf(host)])) {
    const places = referenceGraphOf([connection]).serverReferences.map(({ node }) => node);
    const met = groups.filter((group) => group.places.some((place) => places.includes(place)));
    groups = [
      ...groups.filter((group) => !met.includes(group)),
      {
        connections: [...met.flatMap(({ connections }) => connections), connection],
        places: [...met.flatMap((group) => group.places), ...places],
      },
    ];
  }
  return groups.map(({ connections }) => {
    const analysis = new SharedBuildAnalysis(host, connections, referenceGraphOf(connections));
    const build = analysis.find();
    const importers = build instanceof Blocker && build.cause === 'late-set-up' ? analysis.importers() : [];
    return { connections, build, separation: () => analysis.separation(), importers };
  });
});
