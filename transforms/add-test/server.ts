// The program that the test starts, and how a client reaches it.
import { ingredientsOf, operandsOf } from '../../src/analysis/ingredients.js';
import { resolverOf } from '../../src/analysis/resolve.js';
import { memoize, unique } from '../../src/engine/collections.js';
import type { Message } from '../../src/engine/messages.js';
import { basename, isTypeScript, relative } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { UNSHIPPED_FOLDER, fileRunBy, mainStartOf, otherStartsOf } from '../../src/engine/scripts.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { bodyOf, fileOf, keyOf, literalText, methodCall, ownerOf, valueUnder } from '../../src/engine/syntax/nodes.js';
import { nodesOf, nodesOfAll } from '../../src/engine/syntax/parse.js';
import { bindingOf } from '../../src/engine/syntax/scopes.js';
import { shown, type Package } from '../../src/engine/workspace.js';
import { entryPointsIn, leadsTo, transportsOf, type ServerProgram } from '../../src/mcp/entry-points/entry-points.js';
import { variableOf, type Switch } from '../../src/mcp/entry-points/switches.js';
import { Program, programOf } from '../../src/mcp/program.js';
import { entriesOf } from '../../src/mcp/serving.js';
import { guardsOf } from './guards.js';
import { MESSAGES } from './messages.js';
import { placeholderFor, startUpOf } from './start-up.js';

export interface Endpoint {
  route: string;
  /** How the program is told its port, or the one that it always takes. */
  port: { variable: string } | { flag: string } | { fixed: number };
  sendsToken: boolean;
}

export interface Server extends Switch {
  entry: string;
  /** The files that it loads. */
  sources: ts.SourceFile[];
  placeholders: string[];
  /** Undefined for stdio. */
  endpoint: Endpoint | undefined;
}

const entryPointsFor = memoize(entryPointsIn);

const REFUSES_LEGACY = /\blegacy: ['"]reject['"]/;

/** The option is in the call, or in a constant that the call takes last. */
function refusesLegacy(call: ts.Node): boolean {
  const options = ts.isCallExpression(call) && call.arguments.length > 1 ? call.arguments.at(-1) : undefined;
  const declarations = (options && bindingOf(options)?.declarations) ?? [];
  return [call, ...declarations.flatMap((node) => ts.findAncestor(node, ts.isVariableDeclaration) ?? [])].some((node) =>
    REFUSES_LEGACY.test(node.getText()),
  );
}

/** The line is left out, as the migration has moved it. */
const placeOf = (project: Project, node: ts.Node): string => shown(project, fileOf(node));

const loadedBy = ({ graph }: Program, file: string): ts.SourceFile[] =>
  graph.sources.filter(({ fileName }) => graph.reach(file).has(fileName));

/** The source files that the manifest starts, the main one first. */
function startedFilesOf(project: Project, owner: Package): string[] {
  const starts = [mainStartOf(owner, false) ?? [], otherStartsOf(owner)].flat();
  return starts
    .flatMap((start) => fileRunBy(start) ?? [])
    .flatMap((file) => resolverOf(project).resolve(file, `./${basename(file)}`) ?? []);
}

function programsOf(project: Project, owner: Package): ServerProgram[] {
  const { roots, sites, programAt } = entryPointsFor(project);
  const { graph } = programOf(project);
  const own = unique([...roots, ...sites.flatMap(({ startedBy }) => startedBy)]).filter(
    (file) => project.packageOf(file) === owner,
  );
  const product = own.filter((file) => !UNSHIPPED_FOLDER.test(relative(owner.dir, file)));
  const files = [...startedFilesOf(project, owner), ...(product.length === 0 && owner.manifest['bin'] ? own : product)];
  // A launcher in JavaScript loads the build, where the test wants the source.
  const isLauncher = (file: string): boolean => !isTypeScript(file) && [...graph.reach(file)].some(isTypeScript);
  return unique(files.filter((file) => !isLauncher(file)).flatMap((file) => programAt(file) ?? [])).filter(
    ({ file, sites: loaded }) => loaded.some(({ startedBy }) => startedBy.some((top) => graph.reach(file).has(top))),
  );
}

/** The subcommand, as in `.command('serve').action(…)`, whose action leads to the transport. */
function subcommandsAround(steps: readonly ts.Node[]): string[] {
  const names = steps.flatMap((step) => {
    const action = ts.findAncestor(step, (outer) => methodCall(outer)?.name === 'action');
    const chain = action ? methodCall(action)!.receiver.getText() : undefined;
    return chain === undefined ? [] : [/\.command\(\s*['"`]([\w-]+)(?![^)]*isDefault)/.exec(chain)?.[1] ?? ''];
  });
  return names.includes('') ? [] : names.slice(0, 1);
}

function switchFor({ sites, switches }: ServerProgram, transport: 'stdio' | 'http', steps: readonly ts.Node[]): Switch {
  const subcommands = subcommandsAround(steps);
  const hasChoice = sites.some((site) => (site.transport === 'stdio') !== (transport === 'stdio'));
  const { byTransport } = switches;
  const choices = transport === 'stdio' ? byTransport.stdio : [...byTransport.http, ...byTransport.sse];
  // A program that takes its transport as a plain word serves stdio with none.
  const isWanted = ({ args: [first] }: Switch): boolean => first?.startsWith('-') ?? true;
  const chosen = hasChoice
    ? choices.find((choice) => isWanted(choice) || (transport === 'http' && subcommands.length === 0))
    : undefined;
  return { args: [...subcommands, ...(chosen?.args ?? [])], env: chosen?.env ?? {} };
}

/** The port of `listen(port)`, `listen({ port })` and Hono's `serve({ port })`. */
const portsIn = (sources: readonly ts.SourceFile[]): ts.Node[] =>
  nodesOfAll(sources)
    .filter(ts.isCallExpression)
    .filter(({ expression }) => keyOf(expression) === 'listen' || expression.getText() === 'serve')
    .flatMap(
      ({ arguments: [first] }) =>
        (first && ts.isObjectLiteralExpression(first) ? valueUnder(first, 'port') : first) ?? [],
    );

function portOf(
  program: Program,
  { switches }: ServerProgram,
  sources: readonly ts.SourceFile[],
): Endpoint['port'] | undefined {
  const parts = ingredientsOf(program, portsIn(sources), operandsOf);
  const variable = parts.flatMap((part) => variableOf(part) ?? []).find((name) => name.endsWith('PORT'));
  if (variable) return { variable };
  if (switches.portFlag) return { flag: switches.portFlag };
  const keys = nodesOfAll(sources).map(keyOf);
  const named = switches.portVariables.find((name) => keys.includes(name));
  if (named && sources.some(({ text }) => text.includes('process.env'))) return { variable: named };
  const [fixed, ...others] = unique(parts.filter(ts.isNumericLiteral).map(({ text }) => Number(text)));
  return fixed && others.length === 0 ? { fixed } : undefined;
}

function withStartUpNeeds(program: Program, server: Server, steps: readonly ts.Node[]): Server | Message {
  const { project } = program;
  const { variables, argument, service, homeFile } = startUpOf(program, server.sources, steps);
  const entry = shown(project, server.entry);
  if (argument) return MESSAGES['cannot-start'](entry, `${placeOf(project, argument)} requires an argument`);
  if (service) return MESSAGES['cannot-start'](entry, `${placeOf(project, service)} waits for another service`);
  if (homeFile) return MESSAGES['cannot-start'](entry, `${placeOf(project, homeFile)} needs a file in the home folder`);
  const isSet = (name: string): boolean => name in server.env || name.endsWith('PORT');
  const placeholders = unique([...server.placeholders, ...variables.filter((name) => !isSet(name))]);
  const env = { ...Object.fromEntries(placeholders.map((name) => [name, placeholderFor(name)])), ...server.env };
  return { ...server, placeholders, env };
}

function serverOn(program: Program, found: ServerProgram, transport: 'stdio' | 'http'): Server | Message {
  const { project } = program;
  const [entry, sources] = [shown(project, found.file), loadedBy(program, found.file)];
  const isLoaded = (node: ts.Node): boolean => sources.includes(node.getSourceFile());
  const calls = entriesOf(program).filter(({ call, isHttp }) => isLoaded(call) && isHttp === (transport === 'http'));
  if (calls.length === 0) return MESSAGES['legacy-only'](entry);
  const hasLegacyTransport = transportsOf(program).some(
    ([node, name]) => name === 'http' && transport === 'http' && ts.isNewExpression(node) && isLoaded(node),
  );
  if (!hasLegacyTransport && calls.every(({ call }) => refusesLegacy(call))) return MESSAGES['modern-only'](entry);
  const factories = calls.flatMap(({ served }) => program.flow.functionsOf(served)).flatMap((fn) => bodyOf(fn) ?? []);
  const steps = calls.flatMap(({ call }) => leadsTo(program, call)).filter(isLoaded);
  const server = {
    entry: found.file,
    sources,
    placeholders: [],
    endpoint: undefined,
    ...switchFor(found, transport, steps),
  };
  if (transport === 'stdio') return withStartUpNeeds(program, server, [...steps, ...factories]);

  if (portsIn(sources).length === 0) return MESSAGES['no-entry']();
  const port = portOf(program, found, sources);
  if (!port) return MESSAGES['cannot-start'](entry, 'no variable or flag was found that sets its port');
  const guards = guardsOf(program, sources);
  const closed = guards.find(({ variables }) => variables.length === 0);
  if (closed) return MESSAGES['needs-credentials'](placeOf(project, closed.at));
  const placeholders = unique(guards.flatMap(({ variables }) => variables));
  const route = found.routes.find((path) => path.endsWith('/mcp')) ?? found.routes[0] ?? '/mcp';
  const endpoint = { route, port, sendsToken: guards.length > 0 };
  // What a route runs for each request is no part of the start.
  const startSteps = steps.filter(
    (step) => ts.isSourceFile(ownerOf(step)) || portsIn(sources).some((at) => ownerOf(at) === ownerOf(step)),
  );
  return withStartUpNeeds(program, { ...server, placeholders, endpoint }, [...startSteps, ...factories]);
}

/** A server with no SDK serves both eras through the helper that translates its stdin. */
function translatedServerOf(project: Project, owner: Package): Server | Message | undefined {
  const around = programOf(project);
  for (const entry of startedFilesOf(project, owner)) {
    const sources = loadedBy(around, entry);
    const isTranslation = (node: ts.Node): boolean =>
      ts.isCallExpression(node) && node.expression.getText() === 'translateStdio';
    const call = sources.flatMap(nodesOf).find(isTranslation);
    if (!call) continue;
    if (refusesLegacy(call)) return MESSAGES['modern-only'](shown(project, entry));
    const server = { entry, sources, placeholders: [], endpoint: undefined, args: [], env: {} };
    return withStartUpNeeds(new Program(project, sources), server, [call]);
  }
  return undefined;
}

/** stdio comes first, as it needs no port and no credentials. Undefined for a package that starts no server. */
export function serverOf(project: Project, owner: Package): Server | Message | undefined {
  const programs = programsOf(project, owner);
  const outcomes = (['stdio', 'http'] as const).flatMap((transport) =>
    programs
      .filter(({ sites }) => sites.some((site) => (site.transport === 'stdio') === (transport === 'stdio')))
      .map((found) => serverOn(programOf(project), found, transport)),
  );
  return outcomes.find((outcome) => 'entry' in outcome) ?? outcomes[0] ?? translatedServerOf(project, owner);
}

export type ListName = 'tools' | 'prompts' | 'resources';

/** The lists that the code serves. Resources that it may have to fetch count only if it has nothing else. */
export function listsOf({ sources }: Server): ListName[] {
  const names = new Set(nodesOfAll(sources).map((node) => methodCall(node)?.name ?? literalText(node)));
  const hasListCallback = sources.some(
    ({ text }) => /\bResourceTemplate\b/.test(text) && /\blist(?!: undefined)\s*[:(]/.test(text),
  );
  const served: Record<ListName, boolean> = {
    tools: names.has('registerTool') || names.has('tools/list'),
    prompts:
      names.has('registerPrompt') ||
      (names.has('prompts/list') &&
        nodesOfAll(sources).some(
          (node) =>
            ts.isPropertyAssignment(node) &&
            keyOf(node) === 'prompts' &&
            ts.isObjectLiteralExpression(node.initializer),
        )),
    resources: names.has('registerResource') && !hasListCallback,
  };
  const lists = (['tools', 'prompts', 'resources'] as const).filter((name) => served[name]);
  if (lists.length > 0) return lists;
  return names.has('registerResource') || names.has('resources/list') ? ['resources'] : ['tools'];
}
