import fs from 'node:fs';
import path from 'node:path';

/** A program that some tests need. With its variable set, they cannot be skipped. */
export const programOf = (variable: string, names: string[]) =>
  process.env[variable] ??
  process.env
    .PATH!.split(path.delimiter)
    .flatMap((dir) => names.map((name) => path.join(dir, name)))
    .find((file) => fs.existsSync(file));
