// Whether an output file may take the place of a file that exists.
import fs from 'node:fs';
import { isWithin, toPosix } from '../engine/paths.js';
import { readText } from '../engine/read.js';
import { resolveTarget, rootOf } from '../engine/roots.js';
import { repositoryAround } from '../config/files.js';

/** The last lines of a text report or of annotations, in this release and in 0.1. */
const HEADLINE =
  /^(Up to date: there is nothing|Nothing to change, but|No MCP server was found|Refused\. The migrated|(Not done|Done|Ready)\. (No files|\d+ files?) |(Verified:|\d+ checks? failed;) \d+ passed)/m;

/** One for each format. None depends on the layout, since a formatter may have changed it. */
const SIGNS_OF_OUR_OUTPUT: readonly ((text: string) => boolean)[] = [
  (text) => /^\s*\{/.test(text) && /"toolVersion":|"driver":\s*\{\s*"name":\s*"mcp-migrate"/.test(text),
  (text) => /^\s*\{\s*"version":\s*\d+,\s*"first":/.test(text),
  (text) => /^\s*#+ (Finish the m|M)igration to MCP 2026-07-28/.test(text),
  (text) => /^\s*<!doctype html>/i.test(text) && /<title>[^<]*MCP 2026-07-28/.test(text),
  // git and patch-package write an `index` line.
  (text) => text.startsWith('diff --git ') && !/^index \w+\.\./m.test(text),
  (text) => HEADLINE.test(text.slice(-2000)),
];

const MAX_OUTPUT_BYTES = 256 * 1024 * 1024;

function isOurOutput(file: string): boolean {
  const text = readText(file, MAX_OUTPUT_BYTES);
  return typeof text === 'string' && (text.trim() === '' || SIGNS_OF_OUR_OUTPUT.some((isIn) => isIn(text)));
}

/** Whether it is in the repository or the monorepo of one of the paths, and holds something that we did not write. */
export function isFileOfProject(file: string, paths: readonly string[]): boolean {
  if (!fs.statSync(file, { throwIfNoEntry: false })?.isFile()) return false;
  const real = toPosix(fs.realpathSync.native(file));
  const targets = ['.', ...paths].filter(fs.existsSync).map((given) => resolveTarget('.', given));
  return targets.some((target) => isWithin(real, repositoryAround(target) ?? rootOf(target))) && !isOurOutput(real);
}
