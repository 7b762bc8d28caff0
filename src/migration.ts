// From the user's options to plans.
import { DEFAULT_SETTINGS } from './mcp/settings.js';
import type { EntryPoints } from './mcp/entry-points/entry-points.js';
import { relevantFilesOf } from './mcp/relevant-files.js';
import { isHandWrittenServer, mentionsMcp, usesMcp } from './mcp/sdk/uses-mcp.js';
import { withUnreadCode } from './mcp/unread-code.js';
import { unique } from './engine/collections.js';
import { MigrationError } from './engine/errors.js';
import { ignoreMatcher } from './engine/ignore-globs.js';
import { embedsCode, isCode, join } from './engine/paths.js';
import type { Plan, ProjectCommand } from './engine/plan.js';
import type { Relevance } from './engine/project.js';
import { readWorkspace, shown, type Workspace } from './engine/workspace.js';

export type { EntryPoints, ServerProgram, ServingSite, TransportName } from './mcp/entry-points/entry-points.js';

export interface MigrationOptions {
  /** Files or folders, relative to `cwd`. The default is `cwd` itself. */
  paths?: readonly string[] | undefined;
  cwd?: string | undefined;
  /** Transform ids. */
  only?: readonly string[] | undefined;
  skip?: readonly string[] | undefined;
  /** Globs of files to leave alone. */
  ignore?: readonly string[] | undefined;
  /** A further folder that those globs may start from, relative to `cwd`. */
  ignoreFrom?: string | undefined;
  /** How long a client may keep a list that does not change. The default is one hour. */
  ttlMs?: number | undefined;
  /** The default is `public` for a list that is provably the same for everyone, and `private` for any other. */
  cacheScope?: 'public' | 'private' | undefined;
  toolOrder?: 'name' | 'source' | undefined;
  /** `drop` serves only clients of 2026-07-28. The default is `keep`. */
  legacy?: 'keep' | 'drop' | undefined;
  /** `handle` gives tools that keep state in a session a `sessionHandle` argument. By default they refuse new clients. */
  sessionState?: 'refuse' | 'handle' | undefined;
  /** `false` leaves the types of the result unchecked. */
  typeCheck?: boolean | undefined;
  /** Adds a test that connects a client of each era, in the project's own test runner. */
  addTest?: boolean | undefined;
  /** Files of jscodeshift codemods, relative to `cwd`. They are run, in turn, as the last stages. */
  codemods?: readonly string[] | undefined;
  onProgress?: ((step: string) => void) | undefined;
}

export interface Migration {
  plan: Plan;
  /** The project as it was read. */
  workspace: Workspace;
  /** The part of it that moves to SDK v2, and leaves the protocol as it is. */
  planSdkMove(): Promise<Plan>;
  /** Finds the entry points of the project as it was before the migration. */
  findEntryPoints(): Promise<EntryPoints>;
}

function hasSdkCode({ texts, unreadable, packageOf }: Workspace): boolean {
  const files = [...texts, ...[...unreadable].map(([file, { text }]) => [file, text] as const)];
  return files.some(([file, text]) => isCode(file) && packageOf(file).selected && usesMcp(text));
}

/** Whether no transform could have anything to say. */
const hasNothingOfMcp = ({ texts, unreadable }: Workspace): boolean =>
  [...texts].every(([file, text]) => !(isCode(file) || embedsCode(file, text)) || !mentionsMcp(text)) &&
  [...unreadable.values()].every(({ isUnknown, text }) => !isUnknown && !mentionsMcp(text));

function unchangedFilesOf({ files, findings }: Plan, { cwd, texts }: Workspace): { path: string; text: string }[] {
  const paths = new Set(findings.flatMap(({ level, file }) => (level === 'manual' ? file : [])));
  for (const { path } of files) paths.delete(path);
  return [...paths].flatMap((path) => {
    const text = texts.get(join(cwd, path));
    return text === undefined ? [] : { path, text };
  });
}

function ignoredMcpFilesOf(workspace: Workspace, options: MigrationOptions): string[] {
  const isIgnored = ignoreMatcher(workspace, options);
  return [...workspace.texts]
    .filter(
      ([file, text]) =>
        isCode(file) &&
        workspace.packageOf(file).selected &&
        isIgnored(file) &&
        (usesMcp(text) || isHandWrittenServer(text)),
    )
    .map(([file]) => shown(workspace, file));
}

async function commandsFor({ cwd, files, findings }: Plan, workspace: Workspace): Promise<ProjectCommand[]> {
  const paths = [...files.map(({ path }) => path), ...findings.map(({ file }) => file)];
  const { tasksFor } = await import('./verify/trial-steps.js');
  const tasks = await tasksFor(workspace, unique(paths.map((path) => workspace.packageOf(join(cwd, path)))));
  return tasks.map((task) => ({ ...task, dir: shown(workspace, task.dir) }));
}

const allCode: Relevance = ({ unparsed }) => unparsed.keys();

/** `codemodsIn` is the folder that their names start from, if that is not `cwd`. */
export async function openMigration(options: MigrationOptions, codemodsIn?: string): Promise<Migration> {
  const {
    paths = [],
    cwd = process.cwd(),
    ttlMs = DEFAULT_SETTINGS.ttlMs,
    cacheScope,
    toolOrder = DEFAULT_SETTINGS.toolOrder,
    legacy = DEFAULT_SETTINGS.legacy,
    sessionState = DEFAULT_SETTINGS.sessionState,
    typeCheck = DEFAULT_SETTINGS.checksTypes,
    addTest: addsTest = DEFAULT_SETTINGS.addsTest,
    codemods = [],
    onProgress,
  } = options;
  if (!Number.isSafeInteger(ttlMs) || ttlMs < 0)
    throw new MigrationError('`ttlMs` must be a whole number of milliseconds, 0 or more.');
  if (cacheScope !== undefined && !['public', 'private'].includes(cacheScope))
    throw new MigrationError('`cacheScope` must be "public" or "private".');
  if (!['name', 'source'].includes(toolOrder)) throw new MigrationError('`toolOrder` must be "name" or "source".');
  if (!['keep', 'drop'].includes(legacy)) throw new MigrationError('`legacy` must be "keep" or "drop".');
  if (!['refuse', 'handle'].includes(sessionState))
    throw new MigrationError('`sessionState` must be "refuse" or "handle".');
  const checksTypes = typeCheck && !options.skip?.includes('type-check');
  onProgress?.('Reading the project');
  const workspace = withUnreadCode(readWorkspace(cwd, paths.length > 0 ? paths : ['.'], usesMcp));
  const findEntryPoints = async (): Promise<EntryPoints> =>
    (await import('./mcp/entry-points/entry-points.js')).entryPointsOf(workspace);
  // The ids that were chosen are checked against the transforms, and so need them loaded.
  if ([codemods, options.only, options.skip].every((given) => !given?.length) && hasNothingOfMcp(workspace)) {
    const plan: Plan = { cwd: workspace.cwd, verdict: 'no-server', files: [], findings: [], installIn: [] };
    return { plan, workspace, planSdkMove: async () => plan, findEntryPoints };
  }
  const { FORECAST, SDK_MOVE_STAGES, stagesWith } = await import('../transforms/index.js');
  const { openPlanner } = await import('./engine/planner.js');
  const ownStages =
    codemods.length > 0 ? await (await import('./codemods/stages.js')).stagesOf(codemodsIn ?? cwd, codemods) : [];
  const settings = { ttlMs, cacheScope, toolOrder, legacy, sessionState, checksTypes, addsTest };
  const relevance = codemods.length > 0 ? allCode : relevantFilesOf;
  const planner = openPlanner(workspace, relevance, stagesWith(ownStages), settings, options, onProgress, FORECAST);
  const planned = await planner();
  const plan: Plan = {
    ...planned,
    ...(!checksTypes && { skipsTypeCheck: true }),
    supportCode: (await import('./mcp/helper-size.js')).supportCodeIn(planned, workspace.texts),
    unchangedFiles: unchangedFilesOf(planned, workspace),
    ...(options.ignore?.length && { ignoredMcpFiles: ignoredMcpFilesOf(workspace, options) }),
    ...(planned.verdict === 'manual' && { commands: await commandsFor(planned, workspace) }),
  };
  return {
    plan: plan.verdict === 'up-to-date' && !hasSdkCode(workspace) ? { ...plan, verdict: 'no-server' } : plan,
    workspace,
    planSdkMove: () => planner(SDK_MOVE_STAGES),
    findEntryPoints,
  };
}
