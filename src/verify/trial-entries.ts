// Finds the entry points of the project in its copy: each command that serves, with its transport.
import { delimiter } from 'node:path';
import { unique } from '../engine/collections.js';
import { shippedFile } from '../engine/own-package.js';
import { ancestorsOf, join, relative } from '../engine/paths.js';
import type { Command } from '../engine/processes.js';
import { fileRunBy, type Start } from '../engine/scripts.js';
import type { ServingSite, TransportName } from '../migration.js';
import { freePort } from './ports.js';
import { ServerUnavailable, orUnavailable } from './results.js';
import type { Copy } from './trial-copy.js';
import type { Launch } from './trial-starts.js';
import { locate, type Located } from './trial-target.js';
import type { Target } from './verify.js';

export interface Search extends Omit<Target, 'command'> {
  /** The command of --start, which is run as it is given. */
  start: string | undefined;
  onProgress: (step: string) => void;
}

export interface EntryPoint {
  dir: string;
  /** As a person would type it, without the ports that we chose. */
  command: string;
  transport: TransportName | undefined;
  route: string | undefined;
  sites: ServingSite[];
  /** How to reach it, or why it cannot be reached. */
  target: Target | ServerUnavailable;
}

interface Attempt {
  start: Start;
  args: readonly string[];
  env: Readonly<Record<string, string>>;
  /** How the server is given a free port. Some servers switch to HTTP as soon as they get one. */
  port: 'none' | 'variables' | 'flag';
}

const TRANSPORTS: readonly TransportName[] = ['stdio', 'http', 'sse'];
const MAX_SWITCHES = 5;

const PRELOAD = `--require ${JSON.stringify(shippedFile('dist/src/verify/loopback.cjs'))}`;

const lineOf = (start: Start): string => ('line' in start ? start.line : `node ${relative(start.dir, start.file)}`);

const labelOf = ({ start, args, env }: Attempt): string =>
  [...Object.entries(env).map(([name, value]) => `${name}=${value}`), lineOf(start), ...args].join(' ');

/** The likeliest first. */
function attemptsFor({ starts, program }: Launch, transport: TransportName | undefined, isGiven: boolean): Attempt[] {
  const first = starts[0]!;
  const takesArguments = (start: Start): boolean => !isGiven && fileRunBy(start) !== undefined;
  const portFor = (start: Start): Attempt['port'] =>
    transport === 'stdio' ? 'none' : program?.switches.portFlag && takesArguments(start) ? 'flag' : 'variables';
  const plain = (start: Start, port = portFor(start)): Attempt => ({ start, args: [], env: {}, port });
  const byTransport = isGiven ? undefined : program?.switches.byTransport;
  // HTTP+SSE is often a route of the same host.
  const switches =
    byTransport && transport ? [...byTransport[transport], ...(transport === 'sse' ? byTransport.http : [])] : [];
  return [
    plain(first),
    ...starts
      .filter((start) => transport && lineOf(start).toLowerCase().includes(transport))
      .map((start) => plain(start)),
    ...switches
      .filter(({ args }) => args.length === 0 || takesArguments(first))
      .slice(0, MAX_SWITCHES)
      .map((chosen) => ({ ...plain(first), ...chosen })),
    ...starts.map((start) => plain(start)),
    plain(first, 'variables'),
  ];
}

function commandOf({ start, args, env }: Omit<Attempt, 'port'>, copy: Copy): Command {
  const cwd = copy.pathOf(start.dir);
  if ('file' in start) return { program: process.execPath, args: [copy.pathOf(start.file), ...args], cwd, env };
  // As in a script of package.json.
  const PATH = [...ancestorsOf(cwd).map((dir) => join(dir, 'node_modules/.bin')), process.env['PATH']].join(delimiter);
  return { program: [start.line, ...args].join(' '), args: [], isShellLine: true, cwd, env: { ...env, PATH } };
}

/** Each variable gets a port of its own, as a program may listen on several. */
async function withFreePorts({ start, args, env, port }: Attempt, { program }: Launch): Promise<Omit<Attempt, 'port'>> {
  const NODE_OPTIONS = [process.env['NODE_OPTIONS'], PRELOAD].filter(Boolean).join(' ');
  if (port === 'none') return { start, args, env: { ...env, NODE_OPTIONS } };
  const ports: Record<string, string> = {};
  for (const name of program?.switches.portVariables ?? ['PORT']) ports[name] = String(await freePort());
  const flag = port === 'flag' ? program!.switches.portFlag! : undefined;
  const line = lineOf(start).replace(
    /(?<=^|\s)(\w+|--[\w-]+)([= ])\d+(?=\s|$)/g,
    (whole, name: string, sign: string) => {
      const free =
        name === flag?.replace('=', '')
          ? ports['PORT']
          : sign === '=' && Object.hasOwn(ports, name)
            ? ports[name]
            : undefined;
      return free === undefined ? whole : name + sign + free;
    },
  );
  return {
    start: 'line' in start ? { ...start, line } : start,
    args:
      flag === undefined || line.includes(flag)
        ? args
        : [...args, ...(flag.endsWith('=') ? [flag + ports['PORT']!] : [flag, ports['PORT']!])],
    env: { ...env, ...ports, NODE_OPTIONS },
  };
}

async function entryPointsIn(launch: Launch, sites: ServingSite[], copy: Copy, search: Search): Promise<EntryPoint[]> {
  const { dir } = launch.starts[0]!;
  const entryOf = (attempt: Attempt, found: Pick<EntryPoint, 'transport' | 'route' | 'target'>): EntryPoint => {
    const own = sites.filter(({ transport }) => transport === found.transport);
    return { dir, command: labelOf(attempt), sites: own, ...found };
  };
  const tried = new Map<string, Located[] | ServerUnavailable>();
  const run = async (attempt: Attempt): Promise<Located[] | ServerUnavailable> => {
    const key = `${attempt.port} ${labelOf(attempt)}`;
    if (!tried.has(key)) {
      const given = attempt.port === 'none' ? '' : ' with a free port';
      search.onProgress(`Before the migration: starting \`${labelOf(attempt)}\`${given}`);
      const command = commandOf(await withFreePorts(attempt, launch), copy);
      const routes = attempt.port === 'none' ? undefined : (launch.program?.routes ?? []);
      tried.set(key, await orUnavailable(locate({ ...search, command }, routes)));
    }
    return tried.get(key)!;
  };

  const find = async (transport: TransportName | undefined): Promise<EntryPoint[]> => {
    const attempts = attemptsFor(launch, transport, search.start !== undefined);
    const failures: [Attempt, ServerUnavailable][] = [];
    for (const attempt of attempts) {
      const outcome = await run(attempt);
      if (outcome instanceof ServerUnavailable) failures.push([attempt, outcome]);
      else {
        const wanted = outcome.filter((found) => found.transport === (transport ?? found.transport));
        if (wanted.length > 0) return wanted.map((found) => entryOf(attempt, found));
      }
    }
    const commands = unique(attempts.map((attempt) => `\`${labelOf(attempt)}\``)).join(', ');
    const [attempt, target] = failures[0] ?? [
      attempts[0]!,
      new ServerUnavailable(`It serves only another transport when it is started as ${commands}.`),
    ];
    return [entryOf(attempt, { transport, route: undefined, target })];
  };

  const wanted = TRANSPORTS.filter((name) => sites.some(({ transport }) => transport === name));
  const found: EntryPoint[] = [];
  for (const transport of wanted.length > 0 ? wanted : [undefined]) found.push(...(await find(transport)));
  return found;
}

/** The user has said where it listens. */
function givenEntryPoint({ starts: [start], program }: Launch, copy: Copy, search: Search): EntryPoint {
  const transport = search.sseUrl ? 'sse' : 'http';
  return {
    dir: start!.dir,
    command: lineOf(start!),
    transport,
    route: undefined,
    sites: program?.sites.filter((site) => site.transport === transport) ?? [],
    target: { ...search, command: commandOf({ start: start!, args: [], env: {} }, copy) },
  };
}

const isReached = ({ target }: EntryPoint): boolean => !(target instanceof ServerUnavailable);

export async function findEntryPoints(launches: readonly Launch[], copy: Copy, search: Search): Promise<EntryPoint[]> {
  if (search.urls.length > 0) return [givenEntryPoint(launches[0]!, copy, search)];
  const found: EntryPoint[] = [];
  const isAsked = (site: ServingSite): boolean => found.some((entry) => isReached(entry) && entry.sites.includes(site));
  for (const launch of launches) {
    const { sites = [], file } = launch.program ?? {};
    // A module that it loads may also hold what only another program runs.
    const isOwn = ({ startedBy }: ServingSite): boolean => startedBy.includes(file!);
    const isLeftToOthers = ({ startedBy }: ServingSite): boolean =>
      launches.some((other) => other !== launch && startedBy.includes(other.program?.file ?? ''));
    const wanted = sites.filter(
      (site) =>
        isOwn(site) || (!isLeftToOthers(site) && (launch.isMain || (site.startedBy.length > 0 && !isAsked(site)))),
    );
    if (launch.isMain || wanted.length > 0) found.push(...(await entryPointsIn(launch, wanted, copy, search)));
  }
  // A command that failed is not reported if another command has reached the same code.
  return found.filter((entry) => isReached(entry) || entry.sites.length === 0 || !entry.sites.every(isAsked));
}
