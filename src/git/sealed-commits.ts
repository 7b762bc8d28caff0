// Our commits carry a digest of themselves. An author's name would not do: it survives `commit --amend`.
import { createHash } from 'node:crypto';
import type { Git } from './git.js';

export interface OwnCommit {
  tree: string;
  /** The commit that the migration started from. */
  base: string;
  message: string;
}

const FALLBACK_IDENTITY = { 'user.name': 'mcp-migrate', 'user.email': 'mcp-migrate@noreply.invalid' };

/** The digest covers the parent, and so the whole history before the commit. */
const sealOf = (tree: string, parent: string, message: string): string =>
  createHash('sha256').update([tree, parent, message].join('\n')).digest('hex').slice(0, 16);

/** Commits what is staged. */
export async function commitSealed(git: Git, base: string, text: string): Promise<void> {
  // git reads trailers, such as the user's `Signed-off-by`, only from the last paragraph.
  const gap = /\n(\n[\w-]+: .+)+$/.test(text) ? '' : '\n';
  const message = `${text}\n${gap}Mcp-Migrate-Base: ${base}\n`;
  const seal = sealOf(await git.run(['write-tree']), await git.run(['rev-parse', 'HEAD']), message);
  const config: string[] = [];
  for (const [key, value] of Object.entries(FALLBACK_IDENTITY))
    if (!(await git.ask(['config', key]))) config.push(`${key}=${value}`);
  await git.run(['commit', '--quiet', '--no-verify', '--cleanup=verbatim', '--file=-'], {
    config,
    input: `${message}Mcp-Migrate-Seal: ${seal}\n`,
  });
}

/** Undefined if a person made the commit, or has changed it or one below it. */
export async function readOwnCommit(git: Git, commit: string): Promise<OwnCommit | undefined> {
  const raw = await git.run(['cat-file', 'commit', commit]);
  const [, tree, parent] = /^tree (\w+)\nparent (\w+)\nauthor /.exec(raw) ?? [];
  const text = raw.slice(raw.indexOf('\n\n') + 2);
  const [, message, base, seal] = /^([^]*\nMcp-Migrate-Base: (\w+)\n)Mcp-Migrate-Seal: (\w+)$/.exec(text) ?? [];
  return tree && parent && message && base && seal === sealOf(tree, parent, message)
    ? { tree, base, message }
    : undefined;
}
