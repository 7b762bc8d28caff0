// The repository that `pr` is run in, and the paths to migrate within it.
import fs from 'node:fs';
import path from 'node:path';
import { MigrationError } from '../engine/errors.js';
import { isWithin, join, relative, toPosix } from '../engine/paths.js';
import { workTreeOf } from '../git/work-tree.js';

export interface Place {
  top: string;
  /** Relative to `top`. */
  cwd: string;
  /** Relative to `cwd`, so that they mean the same in another checkout. */
  paths: string[];
}

export function placeOf(given: readonly string[]): Place {
  // A path that is missing here may exist on the base branch. Only the native call corrects the letter case.
  const real = (name: string): string =>
    fs.existsSync(name) ? toPosix(fs.realpathSync.native(name)) : join(real(path.dirname(name)), path.basename(name));
  const targets = (given.length > 0 ? given : ['.']).map((name) => real(path.resolve(name)));
  let dir = targets[0]!;
  while (!fs.statSync(dir, { throwIfNoEntry: false })?.isDirectory()) dir = path.dirname(dir);
  const top = workTreeOf(dir);
  if (top === undefined)
    throw new MigrationError(
      `${dir} is in no git repository. Run \`pr\` in a clone, or run \`mcp-migrate\` to change the files in place.`,
    );
  const outside = targets.find((target) => !isWithin(target, top));
  if (outside !== undefined)
    throw new MigrationError(`${outside} is outside the repository ${top}. Run \`pr\` once for each repository.`);
  const cwd = isWithin(real(process.cwd()), top) ? real(process.cwd()) : top;
  return { top, cwd: relative(top, cwd), paths: targets.map((target) => relative(cwd, target) || '.') };
}
