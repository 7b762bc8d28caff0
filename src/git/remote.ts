// Everything that git does over the network.
import { MigrationError, ProgramError } from '../engine/errors.js';
import { withoutLogins } from './address.js';
import type { Git, GitCall } from './git.js';
import { concealTokens } from './token.js';

/** A token, and the one host that may see it. */
export interface Login {
  /** What the URLs of its repositories start with. It has no slash at the end. */
  baseUrl: string;
  username: string;
  token: string | undefined;
  /** Where the user sets the token. */
  tokenVariable: string;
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

/** Stands for the name of the default branch when the repository's HEAD is detached. */
export const DETACHED = 'HEAD';

/** GitLab CI puts this login in the URL of its checkout. git would prefer it to ours, and it may not push. */
const JOB_LOGIN = /^https?:\/\/gitlab-ci-token[:@]/;

/** The remote was reached, and a rule of its own refused the commits. */
export const isPushRejected = (error: unknown): boolean =>
  error instanceof ProgramError && error.output.includes('[remote rejected]');

const isUnder = ({ baseUrl }: Login, url: string): boolean =>
  URL.canParse(url) && `${new URL(url).origin}${new URL(url).pathname}`.startsWith(`${baseUrl}/`);

function credentialsOf({ baseUrl, username, token }: Login): Required<Pick<GitCall, 'config' | 'env'>> {
  // `printf` is built into the shell, so the token is no process's argument.
  const helper = `!f() { test "$1" != get || printf 'username=${username}\\npassword=%s\\n' "$MCP_MIGRATE_TOKEN"; }; f`;
  // The empty helper clears the user's own, which would be asked to store the token.
  const config = ['credential.helper=', `credential.${new URL(baseUrl).origin}.helper=${helper}`];
  return { config, env: { MCP_MIGRATE_TOKEN: token } };
}

function adviceOn(message: string, login: Login | undefined): string {
  if (/could not read (Username|Password)/.test(message))
    return `. Either the repository does not exist, or git needs ${login?.tokenVariable ?? 'an SSH URL'} or a credential helper to log in.`;
  if (/refusing to allow .* workflow/.test(message))
    return '. The branch brings workflows that this repository lacks. Sync the fork, or use a token that may change workflows.';
  return login?.token !== undefined && /Authentication failed|error: 403/.test(message)
    ? `. Check ${login.tokenVariable}: it is wrong, has expired, or has too little access to the repository.`
    : '';
}

export function baseAmong({ branches, default: fallback }: Heads, wanted: string | undefined): Branch {
  if (wanted === undefined) {
    if (fallback) return fallback;
    throw new MigrationError('The repository has no default branch. Name one with --base.');
  }
  const commit = branches.get(wanted);
  if (commit === undefined)
    throw new MigrationError(`The remote repository has no branch called "${wanted}". Check --base.`);
  return { name: wanted, commit };
}

export class Remote {
  /** `target` is the name of a remote, or a URL. */
  constructor(
    private readonly git: Git,
    private readonly target: string,
    private readonly logins: readonly Login[],
  ) {}

  /** `ownBranch` is the migration's, which is never taken for the default. */
  async heads(ownBranch?: string): Promise<Heads> {
    const listing = await this.call('ls-remote', ['--symref'], ['HEAD', 'refs/heads/*']);
    const found = listing.matchAll(/^([\da-f]+)\trefs\/heads\/(.+)$/gm);
    const branches = new Map(Array.from(found, ([, commit, name]) => [name!, commit!]));
    const commit = /^([\da-f]+)\tHEAD$/m.exec(listing)?.[1];
    if (commit !== undefined)
      return { branches, default: { name: /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(listing)?.[1] ?? DETACHED, commit } };
    // `git init --bare` points HEAD at a name that may never have been pushed.
    const [only, ...others] = [...branches].filter(([name]) => name !== ownBranch && !name.startsWith('mcp-migrate/'));
    return { branches, default: only && others.length === 0 ? { name: only[0], commit: only[1] } : undefined };
  }

  /** Clones the last commit of a branch, without its history. */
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

  /** Fetches one commit, without its history. */
  async fetchCommit(commit: string): Promise<void> {
    await this.call('fetch', ['--no-tags', '--no-recurse-submodules', '--depth=1'], [commit]);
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
    const urls = await this.urlsFor(command);
    const login = this.logins.find((candidate) => urls.every((url) => isUnder(candidate, url)));
    const { config = [], env } = login?.token === undefined ? ({} as GitCall) : credentialsOf(login);
    const plainUrl = env && JOB_LOGIN.test(urls[0]!) ? withoutLogins(urls[0]!) : undefined;
    // The longest `insteadOf` wins, so no other one puts the job's login back.
    const call = { config: plainUrl ? [...config, `url.${plainUrl}.insteadOf=${plainUrl}`] : config, env };
    const tokens = this.logins.map(({ token }) => token);
    const conceal = (text: string): string => concealTokens(withoutLogins(text), tokens);
    const args = [command, ...options, '--', plainUrl ?? this.target, ...operands];
    return this.git.run(args, call).catch((error: unknown) => {
      if (!(error instanceof ProgramError)) throw error;
      throw new ProgramError(conceal(error.message) + adviceOn(error.message, login), conceal(error.output));
    });
  }
}
