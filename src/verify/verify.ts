// Asks a running server, and records it or checks it.
import type { Baseline } from './baseline.js';
import type { CallsFile } from './calls-file.js';
import { servesRevision } from './checks-results.js';
import { runChecks, unavailable, type Expectations } from './checks.js';
import { concealerFor, type Conceal, type Endpoint } from './endpoint.js';
import { HttpServer } from './http-server.js';
import { isFailedVisit, observe, type Era, type Snapshot, type FailedVisit, type Visit } from './observe.js';
import type { Command } from '../engine/processes.js';
import { ServerUnavailable, type Verification } from './results.js';
import { StdioServer } from './stdio-server.js';
import { ask, type Server } from './wire.js';

/** With no URL, the command's stdio is used. With both, the command is started, and the URL awaited. */
export interface Target extends Endpoint {
  command: Command | undefined;
  timeoutMs: number;
}

const MAX_MESSAGE_LENGTH = 1000;

/** Call it after `conceal`, which would not recognise a credential that is cut in two. */
const shortened = (message: string): string =>
  message.length > MAX_MESSAGE_LENGTH ? `${message.slice(0, MAX_MESSAGE_LENGTH)}…` : message;

async function withServer<Result>(
  target: Target,
  use: (server: Server, conceal: Conceal) => Promise<Result>,
): Promise<Result> {
  const { command, urls, timeoutMs } = target;
  const conceal = concealerFor(target);
  const server = urls.length > 0 ? new HttpServer(target, timeoutMs) : new StdioServer(command!, timeoutMs);
  try {
    if (server instanceof HttpServer) {
      if (command) await server.start(command);
      await server.untilListening();
    }
    return await use(server, conceal);
  } catch (error) {
    if (!(error instanceof ServerUnavailable)) throw error;
    throw new ServerUnavailable(shortened(conceal(error.message)), conceal(server.stderr()));
  } finally {
    await server.stop();
  }
}

/** Visits twice, as `verify` does, so that calls which change the server's data are compared like with like. */
export const record = (target: Target, script: CallsFile): Promise<Baseline> =>
  withServer(target, async (server, conceal) => {
    let era: Era = 'old';
    let first = await observe(server, era, script);
    if (isFailedVisit(first) && !first.isConnected) {
      const discovery = await ask(await server.wire(), { method: 'server/discover' });
      if (!servesRevision(discovery)) throw unavailable(server, 0, first, discovery);
      first = await observe(server, (era = 'new'), script);
    }
    const seenIn = (visit: Visit | FailedVisit): Snapshot => {
      if (isFailedVisit(visit)) throw new ServerUnavailable(`The server cannot be recorded: ${visit.problem}.`);
      const broken = visit.seen.calls.find(({ error }) => error && error.code === undefined);
      if (broken) throw new ServerUnavailable(`\`${broken.name}\` cannot be recorded: ${broken.error!.message}.`);
      return conceal(visit.seen);
    };
    const seen = seenIn(first);
    const second = await observe(server, era, script);
    // Some servers take one client in their life.
    return { first: seen, second: isFailedVisit(second) && !second.isConnected ? undefined : seenIn(second) };
  });

export const verify = (target: Target, expectations: Expectations): Promise<Verification> =>
  withServer(target, async (server, conceal) => {
    const found = await runChecks(server, expectations, Object.keys(target.headers), conceal);
    const checks = found.map(({ id, status, remarks }) => ({
      id,
      status,
      remarks: remarks.map((remark) => ({ ...remark, message: shortened(conceal(remark.message)) })),
    }));
    const passed = checks.every(({ status }) => status !== 'failed');
    return { passed, checks, stderr: passed ? '' : conceal(server.stderr()) };
  });
