// The move to SDK v2, one file at a time, as jscodeshift asks for it.
import fs from 'node:fs';
import { SDK_ONLY_STAGES } from '../../transforms/index.js';
import { helpersInModule } from '../../transforms/project/helpers.js';
import { DEFAULT_SETTINGS } from '../mcp/settings.js';
import { HELPER_FILE, hasHelperName } from '../mcp/helper-module.js';
import { relevantFilesOf } from '../mcp/relevant-files.js';
import { usesMcp } from '../mcp/sdk/uses-mcp.js';
import { getOrCreate } from '../engine/collections.js';
import { MigrationError } from '../engine/errors.js';
import { isCode, join } from '../engine/paths.js';
import type { FileChange, Plan } from '../engine/plan.js';
import { openPlanner } from '../engine/planner.js';
import { resolveTarget, rootOf } from '../engine/roots.js';
import { readWorkspace, type Workspace } from '../engine/workspace.js';

export interface Job {
  path: string;
  source: string;
  isDry: boolean;
}

export interface Rewritten {
  source: string | undefined;
  notes: string[];
}

interface Move {
  files: Map<string, FileChange>;
  notes: { file: string; message: string }[];
  helpers: [file: string, text: string][];
}

/** These leave a server that works only once the later stages have run. */
const NEEDS_LATER_STAGES = ['tasks', 'frameworks'];

const HELPER_SPECIFIER = new RegExp(`(['"])[^'"\\n]*/${HELPER_FILE}[^'"\\n]*\\1`, 'g');

const declined = (why: string): MigrationError =>
  new MigrationError(`${why} No file of this package is changed. Run mcp-migrate on it, which sees the whole.`);

const STAGES = SDK_ONLY_STAGES.map((stage) =>
  stage.map((found) => (found.id === helpersInModule.id ? helpersInModule : found)),
);

/** For one file alone. The package has passed `v1-only` already, and that would report the missing files as unreadable. */
const STAGES_ALONE = STAGES.map((stage) => stage.filter(({ id }) => id !== 'v1-only'));

const planOf = (workspace: Workspace, stages = STAGES): Promise<Plan> =>
  openPlanner(workspace, relevantFilesOf, stages, DEFAULT_SETTINGS, {})();

const alone = (workspace: Workspace, kept: string): Workspace => ({
  ...workspace,
  texts: new Map([...workspace.texts].filter(([file]) => file === kept || !isCode(file))),
});

/**
 * jscodeshift writes some files while its other processes still read. So a package moves only if each of its files
 * gets the same rewrite by itself as with the others at hand, in which case that order does not matter.
 */
async function planMove(root: string): Promise<Move> {
  const workspace = readWorkspace(root, ['.'], usesMcp);
  const { files, findings } = await planOf(workspace);
  const blocker = findings.find(({ level, transform }) => level === 'manual' || NEEDS_LATER_STAGES.includes(transform));
  if (blocker)
    throw declined(`${blocker.file}:${blocker.line} needs more than a rewrite of one file (${blocker.transform}).`);
  const own = files.filter(({ path, before }) => isCode(path) && before !== undefined && !hasHelperName(path));
  for (const { path, after } of own) {
    const single = await planOf(alone(workspace, join(root, path)), STAGES_ALONE);
    const text = single.files.find((file) => file.path === path)?.after;
    if (text?.replace(HELPER_SPECIFIER, '') !== after.replace(HELPER_SPECIFIER, ''))
      throw declined(`The rewrite of ${path} depends on other files.`);
  }
  return {
    files: new Map(own.map((file) => [join(root, file.path), file])),
    notes: findings
      .filter(({ level }) => level === 'review')
      .map(({ file, message }) => ({ file: join(root, file), message })),
    helpers: files.filter(({ path }) => hasHelperName(path)).map(({ path, after }) => [join(root, path), after]),
  };
}

const moves = new Map<string, Promise<Move>>();

export async function rewriteFile({ path, source, isDry }: Job): Promise<Rewritten> {
  const file = resolveTarget('.', path);
  const root = rootOf(file);
  const { files, notes, helpers } = await getOrCreate(moves, root, () => planMove(root));
  const change = files.get(file);
  if (!change) return { source: undefined, notes: [] };
  if (change.before !== source) throw new MigrationError('The file changed while it was being migrated.');
  if (!isDry) for (const [name, text] of helpers.splice(0)) fs.writeFileSync(name, text);
  const next = 'is on SDK v2 now. Run mcp-migrate to update package.json and to serve 2026-07-28.';
  return {
    source: change.after,
    notes: [next, ...notes.filter((note) => note.file === file).map(({ message }) => message)],
  };
}
