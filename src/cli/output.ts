// The terminal, and the files that reports and baselines go to.
import fs from 'node:fs';
import path from 'node:path';
import picocolors from 'picocolors';
import { isConfigName } from '../config/files.js';
import { MigrationError, messageOf } from '../engine/errors.js';
import type { Format } from '../report/formats.js';
import type { Colors } from '../report/terminal.js';
import { logSafe } from '../report/text.js';
import { isFileOfProject } from './overwriting.js';

const FORMAT_BY_ENDING: Readonly<Record<string, Format>> = {
  '.diff': 'diff',
  '.patch': 'diff',
  '.json': 'json',
  '.sarif': 'sarif',
  '.md': 'markdown',
  '.html': 'html',
};

export const formatFor = (file = ''): Format => FORMAT_BY_ENDING[path.extname(file).toLowerCase()] ?? 'text';

/** One line that is rewritten in place, and cleared by an empty step. */
export function showProgress(step: string): void {
  if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${step}`);
}

/** For a step that may take minutes. With no terminal, as in a CI log, each gets a line of its own. */
export function showLongStep(step: string): void {
  if (process.stderr.isTTY) showProgress(logSafe(step).slice(0, (process.stderr.columns || Infinity) - 1));
  else tell(step);
}

/** picocolors also turns colour on wherever `CI` is set, which would put it into redirected output. */
export const colorsFor = (stream: NodeJS.WriteStream): Colors =>
  picocolors.createColors(
    process.env['FORCE_COLOR'] === '0'
      ? false
      : picocolors.isColorSupported && (stream.isTTY || Boolean(process.env['FORCE_COLOR'])),
  );

/** Asked before the work, so that none is done in vain. `inUse` are the files that the run itself reads or writes. */
export function assertWritable(
  file: string,
  inUse: readonly (string | undefined)[],
  paths: readonly string[] = [],
): void {
  const real = (name: string): string => (fs.existsSync(name) ? fs.realpathSync.native(name) : path.resolve(name));
  if (isConfigName(path.basename(file)) || inUse.some((other) => other !== undefined && real(other) === real(file)))
    throw new MigrationError(`${file} is one of the run's own files. Choose another name for the output.`);
  let nearest = path.resolve(file);
  while (!fs.existsSync(nearest)) nearest = path.dirname(nearest);
  try {
    if (fs.statSync(nearest).isDirectory() === (nearest === path.resolve(file)))
      throw new Error(nearest === path.resolve(file) ? 'it is a folder' : `${nearest} is no folder`);
    fs.accessSync(nearest, fs.constants.W_OK);
  } catch (error) {
    throw new MigrationError(`${file} cannot be written (${messageOf(error)}).`);
  }
  if (isFileOfProject(file, paths))
    throw new MigrationError(
      `${file} is a file of your project, and not one that mcp-migrate wrote. Choose another name for the output, or delete the file first.`,
    );
}

export function save(file: string, text: string, note = ''): void {
  try {
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, text);
  } catch (error) {
    throw new MigrationError(`${file} cannot be written (${messageOf(error)}).${note}`);
  }
}

/** A line for the user that is no part of the report. */
export function tell(notice: string): void {
  showProgress('');
  process.stderr.write(`${logSafe(notice)}\n`);
}
