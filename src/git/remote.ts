// Everything that git does over the network.
import { MigrationError, ProgramError } from '../engine/errors.js';
import { withoutLogins } from './address.js';
import type { Git } from './git.js';
import { concealToken } from './token.js';

/** A token, and the one origin that may see it. */
export interface Login {
  origin: string;
  token: string | undefined;
}

export interface Branch {
  name: string;
  commit: string;
}

export interface Heads {
  /** The commit of each branch, by name. */
  branches: Map<string, string>;
  default: Branch | undefined;
}

/** The name of the default of a repository that is on no branch. */
export const DETACHED = 'HEAD';

/** `printf` is built into the shell, so the token is no process's argument. */
const HELPER = `!f() { test "$1" != get || printf 'username=x-access-token\\npassword=%s\\n' "$GITHUB_TOKEN"; }; f`;

function adviceOn(message: string, hasSentToken: boolean): string {
  if (/could not read (Username|Password)/.test(message))
    return '. The repository is missing, or needs GITHUB_TOKEN or a credential helper.';
  return hasSentToken && /Authentication failed|error: 403/.test(message)
    ? '. Check GITHUB_TOKEN: it is wrong, has expired, or lacks access to the contents.'
    : '';
}

export function baseAmong({ branches, default: fallback }: Heads, wanted: string | undefined): Branch {
  if (wanted === undefined) {
    if (fallback) return fallback;
    throw new MigrationError('The repository has no default branch. Name one with --base.');
  }
  const commit = branches.get(wanted);
  if (commit === undefined) throw new MigrationError(`The remote repository has no branch called "${wanted}".`);
  return { name: wanted, commit };
}

export class Remote {
  /** `target` is the name of a remote, or a URL. */
  constructor(
    private readonly git: Git,
    private readonly target: string,
    private readonly login: Login,
  ) {}

  async heads(): Promise<Heads> {
    const listing = await this.call('ls-remote', ['--symref'], ['HEAD', 'refs/heads/*']);
    const found = listing.matchAll(/^([\da-f]+)\trefs\/heads\/(.+)$/gm);
    const branches = new Map(Array.from(found, ([, commit, name]) => [name!, commit!]));
    const commit = /^([\da-f]+)\tHEAD$/m.exec(listing)?.[1];
    if (commit !== undefined)
      return { branches, default: { name: /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(listing)?.[1] ?? DETACHED, commit } };
    // `git init --bare` points HEAD at a name that may never have been pushed.
    const [only, ...others] = [...branches].filter(([name]) => !name.startsWith('mcp-migrate/'));
    return { branches, default: only && others.length === 0 ? { name: only[0], commit: only[1] } : undefined };
  }

  /** The last commit of a branch, and no history. */
  async cloneInto(dir: string, branch: string): Promise<void> {
    const options = ['--depth=1', '--no-local', '--no-tags', '--template=', '--origin=origin'];
    await this.call('clone', branch === DETACHED ? options : [...options, `--branch=${branch}`], [dir]);
  }

  /** Makes sure that the branch's commit is at hand. */
  async fetch({ name, commit }: Branch, options: readonly string[] = []): Promise<void> {
    if (await this.git.commitAt(commit)) return;
    const ref = name === DETACHED ? name : `refs/heads/${name}`;
    await this.call('fetch', ['--no-tags', '--no-recurse-submodules', ...options], [ref]);
  }

  /** Fails unless the branch is still at `seen`, or is still missing, so that nobody's new commit is lost. */
  async push({ name, commit }: Branch, seen: string | undefined): Promise<void> {
    const ref = `refs/heads/${name}`;
    const options = ['--no-verify', '--no-follow-tags', '--recurse-submodules=no'];
    await this.call('push', [...options, `--force-with-lease=${ref}:${seen ?? ''}`], [`${commit}:${ref}`]);
  }

  /** Where git will really go, after `insteadOf` and `pushurl`. */
  private async urlsFor(command: string): Promise<string[]> {
    const ofPush = command === 'push' && (await this.git.ask(['remote', 'get-url', '--push', '--all', this.target]));
    return (ofPush || (await this.git.run(['ls-remote', '--get-url', '--', this.target]))).split('\n');
  }

  private async call(command: string, options: readonly string[], operands: readonly string[]): Promise<string> {
    const { origin, token } = this.login;
    const isAtOrigin = (url: string): boolean => URL.canParse(url) && new URL(url).origin === origin;
    // The empty helper clears the user's own, which would be asked to store the token.
    const config = ['credential.helper=', `credential.${origin}.helper=${HELPER}`];
    const call =
      token !== undefined && (await this.urlsFor(command)).every(isAtOrigin)
        ? { config, env: { GITHUB_TOKEN: token } }
        : {};
    const conceal = (text: string): string => concealToken(withoutLogins(text), token);
    return this.git.run([command, ...options, '--', this.target, ...operands], call).catch((error: unknown) => {
      if (!(error instanceof ProgramError)) throw error;
      const advice = adviceOn(error.message, 'env' in call);
      throw new ProgramError(conceal(error.message) + advice, conceal(error.output));
    });
  }
}
