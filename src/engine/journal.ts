import fs from 'node:fs';
import { unique } from './collections.js';
import { MigrationError } from './errors.js';
import { ancestorsOf, basename, dirname, isWithin, join, toPosix } from './paths.js';
import { resolveTarget, rootOf } from './roots.js';

/** Exists only while a plan is being written, so that the next run can undo a write that was killed. */
export const JOURNAL = '.mcp-migrate-journal.json';

export interface Journal {
  version: 1;
  /** Paths are relative to the journal. `before` is null for a new file, and `after` for a deleted one. */
  files: { path: string; before: string | null; after: string | null }[];
}

export const stagingPathOf = (file: string): string => join(dirname(file), `.${basename(file)}.mcp-migrate`);

export const writeJournal = (dir: string, journal: Journal): void =>
  fs.writeFileSync(join(dir, JOURNAL), JSON.stringify(journal), { mode: 0o600, flag: 'wx' });

/** A link to a file does not count. */
const isRegularFile = (file: string): boolean => fs.lstatSync(file, { throwIfNoEntry: false })?.isFile() ?? false;

/** Restores only files that still hold the migrated text, so an edit made since is kept. */
export function undo(dir: string, { files }: Journal): void {
  for (const { path, before, after } of files) {
    const file = join(dir, path);
    if (!fs.existsSync(dirname(file)) || !isWithin(toPosix(fs.realpathSync(dirname(file))), dir)) continue;
    if (isRegularFile(stagingPathOf(file))) fs.rmSync(stagingPathOf(file));
    const isAsWritten =
      after === null
        ? !fs.lstatSync(file, { throwIfNoEntry: false })
        : isRegularFile(file) && fs.readFileSync(file, 'utf8') === after;
    if (!isAsWritten) continue;
    if (before === null) fs.rmSync(file, { force: true });
    else fs.writeFileSync(file, before);
  }
  if (isRegularFile(join(dir, JOURNAL))) fs.rmSync(join(dir, JOURNAL));
}

/** The folders, at or above the given paths, that hold the journal of a killed write. */
export function unfinishedWrites(cwd: string, paths: readonly string[]): string[] {
  const targets = paths.map((given) => resolveTarget(cwd, given));
  const members = targets.flatMap((target) => (fs.statSync(target).isDirectory() ? [target] : []));
  return unique([...members, ...targets.map(rootOf)].flatMap(ancestorsOf)).filter((dir) =>
    isRegularFile(join(dir, JOURNAL)),
  );
}

export function undoUnfinishedWrite(dir: string): void {
  let journal: Journal;
  try {
    journal = JSON.parse(fs.readFileSync(join(dir, JOURNAL), 'utf8'));
  } catch {
    // The kill came while the journal itself was being written, before any other file.
    journal = { version: 1, files: [] };
  }
  if (journal?.version !== 1 || !Array.isArray(journal.files))
    throw new MigrationError(
      `${join(dir, JOURNAL)} was not written by this version of mcp-migrate. Check the project, then delete that file.`,
    );
  undo(dir, journal);
}
