// The programs of a project that serve MCP, as data for `--verify` and `--add-test`.
import { closure, memoize, unique } from '../../engine/collections.js';
import { basename } from '../../engine/paths.js';
import { openProject, type Project } from '../../engine/project.js';
import { ts } from '../../engine/syntax/compiler.js';
import { fileOf, ownerOf } from '../../engine/syntax/nodes.js';
import type { Workspace } from '../../engine/workspace.js';
import { resolverOf } from '../../analysis/resolve.js';
import { callersOf, mentionsOf } from '../call-graph.js';
import { programOf, type Program } from '../program.js';
import { relevantFilesOf } from '../relevant-files.js';
import { agentsHandlersOf, entriesOf, hostedServersOf, isHttpTransport, isStdioTransport } from '../serving.js';
import { httpPathsOf, switchesOf, type Switches, type TransportName } from './switches.js';

export type { TransportName };

/** A place where a transport is made. */
export interface ServingSite {
  file: string;
  transport: TransportName;
  /** The files whose top-level code leads to it. */
  startedBy: string[];
}

export interface ServerProgram {
  file: string;
  /** The sites in the file, and in all that it loads. */
  sites: ServingSite[];
  switches: Switches;
  /** The paths at which it may serve over HTTP. */
  routes: string[];
}

export interface EntryPoints {
  sites: ServingSite[];
  /** The files that lead to a site, and that only tests load. */
  roots: string[];
  /** For a source file, or the file that is built from it. Undefined if it loads no site. */
  programAt(file: string): ServerProgram | undefined;
}

export function transportsOf(program: Program): [ts.Node, TransportName][] {
  const made = program.invocations.filter(ts.isNewExpression).flatMap((node): [ts.Node, TransportName][] => {
    const values = program.flow.lineageOf(node);
    if (values.some(isStdioTransport)) return [[node, 'stdio']];
    const http = values.find(isHttpTransport);
    return http ? [[node, http.path[0]!.startsWith('SSE') ? 'sse' : 'http']] : [];
  });
  const hosted = [...hostedServersOf(program).map(({ node }) => node!), ...agentsHandlersOf(program)];
  return [
    ...new Map([
      ...made,
      ...entriesOf(program).map(({ call, isHttp }) => [call, isHttp ? 'http' : 'stdio'] as const),
      ...hosted.map((node) => [node, 'http'] as const),
    ]),
  ].filter(([node]) => !program.inTest(node));
}

/** The calls that lead to a node, and the places where a function on the way is passed on as a callback. */
export const leadsTo = (program: Program, site: ts.Node): ts.Node[] => [
  ...closure([site], (node) => {
    const owner = ownerOf(node);
    if (ts.isSourceFile(owner)) return [];
    const callers = callersOf(program, owner);
    if (callers.length > 0) return callers;
    return ts.isCallLikeExpression(owner.parent) ? [owner] : (mentionsOf(program).get(owner) ?? []);
  }),
];

export function entryPointsIn(project: Project): EntryPoints {
  const program = programOf(project);
  const { graph } = program;
  const leads = new Map<ServingSite, ts.Node[]>();
  for (const [node, transport] of transportsOf(program)) {
    const steps = leadsTo(program, node);
    const startedBy = unique(steps.filter((step) => ts.isSourceFile(ownerOf(step))).map(fileOf));
    leads.set({ file: fileOf(node), transport, startedBy }, steps);
  }
  const sites = [...leads.keys()];

  const programIn = memoize(({ fileName: file }: ts.SourceFile): ServerProgram | undefined => {
    const loaded = graph.reach(file);
    const own = sites.filter((site) => loaded.has(site.file));
    if (own.length === 0) return undefined;
    const sources = graph.sources.filter(({ fileName }) => loaded.has(fileName));
    const stepsTo = (transport: TransportName): ts.Node[] =>
      own.flatMap((site) => (site.transport === transport ? leads.get(site)! : []));
    // A transport that is made at start-up meets its route only there.
    const handling = program
      .callsOfMethod(['handleRequest'], 'transport')
      .flatMap(({ call }) => (loaded.has(fileOf(call)) ? leadsTo(program, call) : []));
    const routes = httpPathsOf(program, [...stepsTo('http'), ...handling, ...stepsTo('sse')], sources);
    return { file, sites: own, switches: switchesOf(program, sources, stepsTo), routes };
  });
  const code = graph.sources.map(({ fileName }) => fileName).filter((file) => !graph.isTest(file));
  return {
    sites,
    roots: unique(sites.flatMap(({ startedBy }) => startedBy)).filter(
      (file) => !code.some((other) => graph.reach(other).has(file) && !graph.reach(file).has(other)),
    ),
    programAt(file) {
      const source = project.sources.get(resolverOf(project).resolve(file, `./${basename(file)}`) ?? '');
      return source && programIn(source);
    },
  };
}

export const entryPointsOf = (workspace: Workspace): EntryPoints =>
  entryPointsIn(openProject(workspace, () => false, relevantFilesOf));
