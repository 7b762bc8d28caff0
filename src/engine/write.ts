import fs from 'node:fs';
import path from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { unique } from './collections.js';
import { MigrationError, messageOf } from './errors.js';
import { JOURNAL, stagingPathOf, undo, writeJournal, type Journal } from './journal.js';
import { ancestorsOf, dirname, isWithin, join, relative } from './paths.js';
import type { Plan } from './plan.js';
import { rootOf } from './roots.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

function assertUnchanged({ cwd, files }: Plan): void {
  for (const { path: file, before } of files) {
    const target = path.resolve(cwd, file);
    const now = fs.lstatSync(target, { throwIfNoEntry: false }) && fs.readFileSync(target, 'utf8');
    if (now !== before)
      throw new MigrationError(`${file} is not as it was when the plan was made. Nothing was written.`);
  }
}

function stage(target: string, text: string): void {
  const staged = stagingPathOf(target);
  fs.writeFileSync(staged, text, { flag: 'wx' });
  const old = fs.statSync(target, { throwIfNoEntry: false });
  if (!old) return;
  // In a container the tool often runs as root, on files that belong to the user.
  if (process.getuid?.() === 0) fs.chownSync(staged, old.uid, old.gid);
  fs.chmodSync(staged, old.mode);
}

/** Writes every file of the plan or, after a failure or a signal, none. */
export async function writePlan(plan: Plan): Promise<void> {
  if (plan.files.length === 0) return;
  assertUnchanged(plan);
  const targets = plan.files.map((file) => join(plan.cwd, file.path));
  const newFolders = unique(targets.flatMap((target) => ancestorsOf(dirname(target)).reverse())).filter(
    (folder) => !fs.existsSync(folder),
  );
  const dir = ancestorsOf(rootOf(ancestorsOf(dirname(targets[0]!)).find(fs.existsSync)!)).find((candidate) =>
    targets.every((target) => isWithin(target, candidate)),
  )!;
  const journal: Journal = {
    version: 1,
    files: plan.files.map(({ before, after, isDeleted }, i) => ({
      path: relative(dir, targets[i]!),
      before: before ?? null,
      after: isDeleted ? null : after,
    })),
  };

  let signal: string | undefined;
  const onSignal = (name: string): void => void (signal = name);
  const stopIfInterrupted = async (): Promise<void> => {
    // Signals are delivered when the event loop polls, which takes it one whole turn.
    await nextTurn();
    await nextTurn();
    if (signal) throw new Error(`interrupted by ${signal}`);
  };
  for (const name of SIGNALS) process.on(name, onSignal);
  try {
    writeJournal(dir, journal);
    for (const folder of newFolders) fs.mkdirSync(folder);
    plan.files.forEach(({ after, isDeleted }, i) => isDeleted || stage(targets[i]!, after));
    await stopIfInterrupted();
    for (const [i, target] of targets.entries()) {
      if (plan.files[i]!.isDeleted) fs.rmSync(target);
      else fs.renameSync(stagingPathOf(target), target);
    }
    await stopIfInterrupted();
    fs.rmSync(join(dir, JOURNAL));
  } catch (error) {
    undo(dir, journal);
    for (const folder of newFolders.toReversed())
      if (fs.existsSync(folder) && fs.readdirSync(folder).length === 0) fs.rmdirSync(folder);
    throw new MigrationError(`The changes could not be written (${messageOf(error)}). Every file is as it was.`);
  } finally {
    for (const name of SIGNALS) process.off(name, onSignal);
  }
}
