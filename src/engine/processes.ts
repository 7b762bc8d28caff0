// Other programs, run so that nothing of them outlives the run.
import { spawn, type ChildProcessWithoutNullStreams, type StdioOptions } from 'node:child_process';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import pidtree from 'pidtree';
import { onExit } from 'signal-exit';
import { x } from 'tinyexec';

export interface Command {
  program: string;
  args: readonly string[];
  /** The program is a line for the shell, as the user typed it. */
  isShellLine?: boolean;
  cwd?: string;
  /** Added to our own environment. Undefined takes a variable out. */
  env?: Readonly<Record<string, string | undefined>>;
  /** It stays in our process group, where it can ask at the terminal for a passphrase. */
  isAttended?: boolean;
  /** A Node program that we exchange messages with. */
  hasChannel?: boolean;
}

const HAS_GROUPS = process.platform !== 'win32';
const KEPT_CHARACTERS = 1024 * 1024;
const SHOWN_LINES = 30;

/** Resolves to undefined if `work` takes longer. It does not stop the work. */
export async function within<Value>(milliseconds: number, work: Promise<Value>): Promise<Value | undefined> {
  const timer = new AbortController();
  try {
    return await Promise.race([work, sleep(milliseconds, undefined, { signal: timer.signal })]);
  } finally {
    timer.abort();
  }
}

export const lastLinesOf = (output: string): string => output.trimEnd().split('\n').slice(-SHOWN_LINES).join('\n');

function signalAll(pids: readonly number[], signal: NodeJS.Signals): void {
  for (const pid of pids) {
    try {
      process.kill(pid, signal);
    } catch {
      // It has ended already.
    }
  }
}

/** Ends a process group when our end of the pipe closes, so also when we are killed outright. */
function startWatchdog(group: number): () => void {
  const watchdog = spawn('/bin/sh', ['-c', 'read -r _; kill -s KILL -- "-$0"', String(group)], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  return () => void watchdog.kill('SIGKILL');
}

/** A program in a process group of its own. */
export class Running {
  readonly child: ChildProcessWithoutNullStreams;
  /** Says how it ended. */
  readonly ended: Promise<string>;
  ending: string | undefined;
  private printed = '';
  private stopping: Promise<void> | undefined;
  private readonly group: number[];
  private readonly releases: (() => void)[];

  constructor({ program, args, isShellLine = false, cwd, env, isAttended, hasChannel }: Command) {
    const detached = HAS_GROUPS && !isAttended;
    const stdio: StdioOptions = hasChannel ? ['pipe', 'pipe', 'pipe', 'ipc'] : 'pipe';
    const nodeOptions = { cwd, env, shell: isShellLine, detached, stdio };
    // By default, Node's own folder would come before the user's PATH.
    this.child = x(program, args, { nodeOptions, nodePath: false }).process as ChildProcessWithoutNullStreams;
    const { pid } = this.child;
    this.group = pid === undefined ? [] : [detached ? -pid : pid];
    this.releases = [onExit(() => signalAll(this.group, 'SIGKILL')), ...(detached && pid ? [startWatchdog(pid)] : [])];
    this.keep(this.child.stderr);
    const closed = new Promise((resolve) => this.child.once('close', resolve));
    this.ended = new Promise<string>((resolve) => {
      this.child.once('error', ({ message }) => resolve(`could not be started (${message})`));
      // Its last output comes after the exit, and the pipes may be held open by a child of its own.
      this.child.once('exit', (code, signal) =>
        within(200, closed).then(() => resolve(signal ? `was ended by ${signal}` : `exited with status ${code}`)),
      );
    }).then((ending) => (this.ending = ending));
  }

  /** Its stderr, and any other stream that is kept. */
  get output(): string {
    return stripVTControlCharacters(this.printed);
  }

  keep(stream: Readable): this {
    stream.setEncoding('utf8').on('data', (text: string) => {
      this.printed += text;
      // Whole lines only, or half of a credential could be left, which would not be recognised.
      if (this.printed.length > 2 * KEPT_CHARACTERS)
        this.printed = this.printed.slice(-KEPT_CHARACTERS).replace(/^.*/, '');
    });
    return this;
  }

  stop(): Promise<void> {
    return (this.stopping ??= this.stopAll());
  }

  private async stopAll(): Promise<void> {
    // A child that has left the group can be found only while its parent lives.
    const isAlive = this.child.exitCode === null && this.child.signalCode === null && this.child.pid !== undefined;
    const all = [...this.group, ...(isAlive ? await pidtree(this.child.pid!).catch(() => []) : [])];
    this.child.stdin.end();
    await within(200, this.ended);
    signalAll(all, 'SIGTERM');
    await within(1000, this.ended);
    signalAll(all, 'SIGKILL');
    await this.ended;
    for (const stream of [this.child.stdin, this.child.stdout, this.child.stderr]) stream.destroy();
    for (const release of this.releases) release();
  }
}

export interface Finished {
  isSuccess: boolean;
  ending: string;
  /** Its stdout and stderr together. */
  output: string;
}

/** Runs a program with no input, and stops it if it takes longer. */
export async function runWithin(timeoutMs: number, command: Command): Promise<Finished> {
  const running = new Running(command);
  running.keep(running.child.stdout).child.stdin.end();
  const ending = (await within(timeoutMs, running.ended)) ?? `was stopped after ${timeoutMs / 1000} s`;
  const isSuccess = running.child.exitCode === 0;
  await running.stop();
  return { isSuccess, ending, output: running.output.trimEnd() };
}
