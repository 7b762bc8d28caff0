import fs from 'node:fs';
import path from 'node:path';
import { Ajv } from 'ajv';
import { ROOT, createProject } from './projects.js';
import { command } from './repositories.js';

const isValid = new Ajv().compile(JSON.parse(fs.readFileSync(path.join(ROOT, 'schemas/summary.schema.json'), 'utf8')));

export function summaryIn(out: string) {
  const summary = JSON.parse(fs.readFileSync(path.join(out, 'summary.json'), 'utf8'));
  if (!isValid(summary)) throw new Error(JSON.stringify(isValid.errors));
  return summary;
}

export const statusesIn = (out: string) => summaryIn(out).repos.map(({ status }) => status);

/** A list, a folder for its results, and one for temporary files. */
export function batchOf(repos: string[], env = {}) {
  const [dir, TMPDIR] = [createProject({ 'list.txt': repos.join('\n') }), createProject({})];
  const run = (args: string[] = [], out = 'out') =>
    command(dir, ['batch', 'list.txt', '--out', out, '--concurrency=2', ...args], { TMPDIR, ...env });
  return { dir, TMPDIR, out: path.join(dir, 'out'), run };
}
