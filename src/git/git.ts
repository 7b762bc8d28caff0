// Runs git in a repository, and none of that repository's hooks.
import os from 'node:os';
import { text } from 'node:stream/consumers';
import { ProgramError } from '../engine/errors.js';
import { Running, lastLinesOf, type Command } from '../engine/processes.js';
import type { TimeLimit } from '../engine/time-limit.js';

export interface GitCall {
  config?: readonly string[];
  env?: Command['env'];
  input?: string;
}

export interface GitMode {
  /** A person may be there, to type an SSH key's passphrase. */
  isAttended?: boolean | undefined;
  limit?: TimeLimit | undefined;
}

const CONFIG = [
  `core.hooksPath=${os.devNull}`,
  'core.fsmonitor=false',
  // Our checkouts hold every file, with the line endings that are committed.
  'core.sparseCheckout=false',
  'core.autocrlf=false',
  'core.safecrlf=false',
  'submodule.recurse=false',
  'gc.auto=0',
  'maintenance.auto=false',
];

const ENV = {
  LC_ALL: 'C',
  GIT_TERMINAL_PROMPT: '0',
  GIT_LFS_SKIP_SMUDGE: '1',
  GIT_LITERAL_PATHSPECS: '1',
  // Inside a git hook these point at the user's own checkout.
  GIT_DIR: undefined,
  GIT_WORK_TREE: undefined,
  GIT_INDEX_FILE: undefined,
};

export const gitCommand = (cwd: string, args: readonly string[], { config = [], env }: GitCall = {}): Command => ({
  program: 'git',
  args: [...[...CONFIG, ...config].flatMap((setting) => ['-c', setting]), ...args],
  cwd,
  env: { ...ENV, ...env },
});

/** Picks the line that says why git failed from among its advice and progress. */
function causeIn(output: string): string | undefined {
  const lines = output.split('\n').map((line) => line.trim());
  const index = lines.findIndex((line) => /^(fatal: |error: |! \[)/.test(line));
  // This line of git's is generic. SSH has printed the real reason just before it.
  const line = lines[index]?.includes('Could not read from remote') ? lines[Math.max(0, index - 1)] : lines[index];
  // A host says in a line of its own which of its rules refused a push.
  const rule = line?.includes('[remote rejected]') && /^remote: (?:GitLab: |error: )(.*\S)/m.exec(output)?.[1];
  return rule ? `the remote refused it: ${rule}` : line?.replace(/^(fatal: |error: |! )/, '');
}

export class Git {
  constructor(
    readonly dir: string,
    private readonly mode: GitMode = {},
  ) {}

  in(dir: string): Git {
    return new Git(dir, this.mode);
  }

  /** Resolves to its output, without the last line break. */
  async run(args: readonly string[], call: GitCall = {}): Promise<string> {
    const { isAttended = false, limit } = this.mode;
    const running = new Running({ ...gitCommand(this.dir, args, call), isAttended });
    running.child.stdin.on('error', () => {}).end(call.input);
    const finished = Promise.all([text(running.child.stdout).catch(() => ''), running.ended]);
    const [output, ending] = await (limit?.spend(`git ${args[0]}`, finished) ?? finished).finally(() => running.stop());
    if (running.child.exitCode === 0) return output.replace(/\n$/, '');
    const cause = causeIn(running.output) ?? `it ${ending}`;
    throw new ProgramError(`git ${args[0]} failed: ${cause}`, lastLinesOf(running.output));
  }

  /** Like `run`, but resolves to undefined if git fails, which is how many of its queries say no. */
  ask(args: readonly string[]): Promise<string | undefined> {
    return this.run(args).catch((error: unknown) =>
      error instanceof ProgramError ? undefined : Promise.reject(error),
    );
  }

  commitAt(revision: string): Promise<string | undefined> {
    return this.ask(['rev-parse', '--verify', '--quiet', '--end-of-options', `${revision}^{commit}`]);
  }
}
