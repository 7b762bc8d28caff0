// `pr` migrates the base branch, whose config file may not be the one in the user's checkout.
import fs from 'node:fs';
import path from 'node:path';
import { findConfigFile, readConfig } from '../config/files.js';
import { join, toPosix } from '../engine/paths.js';
import type { Place } from '../pr/place.js';
import { withConfigFile } from './config.js';
import type { PullRequestFlags } from './flags.js';
import { tell } from './output.js';

/** The `given` flags with the defaults of the base's file. Undefined unless only the base has one. */
export function withConfigOfBase(
  given: PullRequestFlags,
  { top, cwd, paths }: Place,
  base: { name: string; dir: string },
): PullRequestFlags | undefined {
  if (given.config !== undefined) return undefined;
  fs.mkdirSync(join(base.dir, cwd), { recursive: true });
  const [own, file] = [top, base.dir].map((dir) => findConfigFile(join(dir, cwd), paths));
  if (file === undefined) return undefined;
  const label = `${join(cwd, file)} on \`${base.name}\``;
  if (own === undefined) {
    const values = readConfig(join(base.dir, cwd, file), label);
    tell(`Using the options in ${label}.`);
    // As if the checkout had it.
    return withConfigFile({ file: toPosix(path.relative('.', join(top, cwd, file))), values }, given);
  }
  const textIn = (dir: string): string => fs.readFileSync(join(dir, cwd, file), 'utf8').replaceAll('\r\n', '\n');
  if (own !== file || textIn(top) !== textIn(base.dir))
    tell(`${label} differs from the config in your checkout, and is not used. To use it, update your checkout.`);
  return undefined;
}
