// Users' own jscodeshift codemods, as stages of the plan.
import { Console } from 'node:console';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { createJiti } from 'jiti';
import jscodeshift, { type API, type FileInfo, type Parser } from 'jscodeshift';
import { isHelperModule } from '../mcp/helper-module.js';
import { lineEdits } from '../engine/draft.js';
import { lineEndingOf } from '../engine/edits.js';
import { MigrationError, messageOf } from '../engine/errors.js';
import { isTypeScript } from '../engine/paths.js';
import type { Project } from '../engine/project.js';
import { parseSource } from '../engine/syntax/parse.js';
import { fixed, review, type Observation, type Stage } from '../engine/transform.js';
import { shown } from '../engine/workspace.js';
import { defineMessages } from '../engine/messages.js';

const MESSAGES = defineMessages({
  applied: (name: string) => `\`${name}\` changes this file.`,
  reported: (name: string, said: string) => `\`${name}\` says: ${said}`,
});

interface Codemod {
  name: string;
  rewrite: (file: FileInfo, api: API, options: object) => unknown;
  parser: string | Parser | undefined;
}

/** Like jscodeshift's own runner, it takes either module format, and TypeScript. */
async function load(cwd: string, name: string): Promise<Codemod> {
  const file = path.resolve(cwd, name);
  if (!fs.existsSync(file)) throw new MigrationError(`There is no codemod at ${name}.`);
  const alias = { jscodeshift: path.dirname(createRequire(import.meta.url).resolve('jscodeshift')) };
  const loaded = await createJiti(import.meta.url, { alias, fsCache: false })
    .import<{ default?: unknown; parser?: Codemod['parser'] }>(file)
    .catch((error: unknown) => {
      throw new MigrationError(`${name} cannot be loaded: ${messageOf(error).split('\n')[0]}`);
    });
  const rewrite = loaded.default ?? loaded;
  if (typeof rewrite !== 'function') throw new MigrationError(`${name} does not export a function as its default.`);
  return { name, rewrite: rewrite as Codemod['rewrite'], parser: loaded.parser };
}

/** Sends a codemod's logs to stderr, because stdout may be reserved for a report. */
async function loggingToStderr<Result>(work: () => Promise<Result>): Promise<Result> {
  const original = globalThis.console;
  globalThis.console = new Console(process.stderr);
  return work().finally(() => (globalThis.console = original));
}

async function runOn({ name, rewrite, parser }: Codemod, project: Project, file: string): Promise<Observation[]> {
  const source = project.texts.get(file)!;
  const failure = (what: string): MigrationError =>
    new MigrationError(`${name} ${what}, in ${shown(project, file)}. Nothing was written.`);
  const observations: Observation[] = [];
  const report = (message: unknown): void =>
    void observations.push(review({ file, offset: 0 }, MESSAGES.reported(name, String(message))));
  let result: unknown;
  try {
    const j = jscodeshift.withParser(parser ?? (!isTypeScript(file) ? 'babylon' : /x$/i.test(file) ? 'tsx' : 'ts'));
    result = await rewrite({ path: shown(project, file), source }, { j, jscodeshift: j, report, stats: () => {} }, {});
  } catch (error) {
    throw failure(`failed (${messageOf(error).split('\n')[0]})`);
  }
  if (!result || result === source) return observations;
  if (typeof result !== 'string') throw failure('returned something other than text');
  const parsed = parseSource(file, result);
  if ('defect' in parsed) throw failure(`wrote code that ${parsed.detail}`);
  // jscodeshift prints the line endings of this system, and not those of the file.
  const edits = lineEdits(file, source, result.replace(/\r?\n/g, lineEndingOf(source)));
  if (edits.length === 0) return observations;
  return [...observations, fixed({ file, offset: edits[0]!.start }, MESSAGES.applied(name), edits)];
}

async function runOnAll(codemod: Codemod, project: Project): Promise<Observation[]> {
  const observations: Observation[] = [];
  for (const [file, source] of project.sources)
    if (project.packageOf(file).selected && !project.isIgnored(file) && !isHelperModule(source))
      observations.push(...(await runOn(codemod, project, file)));
  return observations;
}

export async function stagesOf(cwd: string, names: readonly string[]): Promise<Stage<unknown>[]> {
  const codemods = await loggingToStderr(() => Promise.all(names.map((name) => load(cwd, name))));
  return codemods.map((codemod) => [
    {
      id: 'codemod',
      role: 'always',
      messages: MESSAGES,
      isVerbatim: true,
      run: (project) => loggingToStderr(() => runOnAll(codemod, project)),
    },
  ]);
}
