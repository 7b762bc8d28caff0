// A batch's folder. It is whole at every moment, as a record is renamed into place after the files that it names.
import { createHash, randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { MigrationError, messageOf } from '../engine/errors.js';
import { valueAt } from '../engine/manifest.js';
import { DEFAULT_BRANCH } from '../report/proposal.js';
import { asJson } from '../report/text.js';
import type { Shard } from './list.js';
import { OUTPUT_FILES, STATUSES, type RepoResult, type Status } from './results.js';

const FORMAT_VERSION = 1;
const STATE = 'state.json';
const RECORD = 'result.json';
const OPENED = 'pull-request-opened';

export const SUMMARY_FILES = { json: 'summary.json', markdown: 'summary.md', html: 'summary.html' } as const;

export interface State {
  /** Tells this run's records from those that an earlier one has left. */
  run: string;
  /** The whole list, with the other shards' repositories. */
  repos: readonly string[];
  shard?: Shard | undefined;
}

export interface StoredResult {
  run: string;
  /** A digest of what the result depends on, beside the commit. A result with none is never reused. */
  settings?: string | undefined;
  result: RepoResult;
}

/** A name that every file system takes, and that no other repository gets. */
function folderOf(repo: string): string {
  const words = repo.replace(/\.git$/, '').match(/[a-z\d]+/gi) ?? [];
  const digest = createHash('sha256').update(repo).digest('hex').slice(0, 12);
  return `repos/${[words.join('-').slice(-50).replace(/^-/, ''), digest].filter(Boolean).join('-')}`;
}

export class Store {
  constructor(readonly dir: string) {}

  /** Undefined where no batch has run. */
  readState(): State | undefined {
    const state = this.read(STATE);
    const repos = valueAt(state, 'repos');
    if (Array.isArray(repos) && repos.every((repo) => typeof repo === 'string')) return state as State;
    if (!fs.existsSync(this.pathOf(STATE))) return undefined;
    throw new MigrationError(
      `${this.pathOf(STATE)} is damaged, or mcp-migrate did not write it. Delete it, or choose another folder.`,
    );
  }

  /** Returns the id of the run. The old summary goes, so that a killed run leaves none that looks current. */
  begin(repos: readonly string[], shard?: Shard): string {
    const summaries = Object.values(SUMMARY_FILES).map((name) => this.pathOf(name));
    const foreign = this.readState() ? undefined : summaries.find((file) => fs.existsSync(file));
    if (foreign)
      throw new MigrationError(`The batch would overwrite ${foreign}, which it did not write. Choose another --out.`);
    const state: State = { run: randomUUID(), repos, shard };
    this.write(STATE, asJson({ version: FORMAT_VERSION, ...state }));
    for (const file of summaries) fs.rmSync(file, { force: true });
    return state.run;
  }

  /** Undefined unless the record exists, with all the files that it names. */
  readResult(repo: string): StoredResult | undefined {
    const stored = this.read(`${folderOf(repo)}/${RECORD}`);
    const field = (name: string): unknown => valueAt(stored, 'result', name);
    const isWhole =
      field('repo') === repo &&
      STATUSES.includes(field('status') as Status) &&
      JSON.stringify(field('outputs')) === JSON.stringify(this.outputsOf(repo));
    return isWhole ? (stored as StoredResult) : undefined;
  }

  writeResult(stored: StoredResult): void {
    this.write(`${folderOf(stored.result.repo)}/${RECORD}`, asJson({ version: FORMAT_VERSION, ...stored }));
  }

  /** Returns the repository's folder, with no result in it. */
  clear(repo: string): string {
    const dir = this.pathOf(folderOf(repo));
    for (const name of [RECORD, ...Object.values(OUTPUT_FILES)]) fs.rmSync(path.join(dir, name), { force: true });
    fs.mkdirSync(dir, { recursive: true });
    return dir;
  }

  outputsOf(repo: string): RepoResult['outputs'] {
    return Object.fromEntries(
      Object.entries(OUTPUT_FILES)
        .map(([kind, name]) => [kind, `${folderOf(repo)}/${name}`] as const)
        .filter(([, name]) => fs.lstatSync(this.pathOf(name), { throwIfNoEntry: false })?.isFile()),
    );
  }

  /** The branches from which a run has opened a pull request, or was about to when it was killed. */
  openedBranches(repo: string): string[] {
    const name = `${folderOf(repo)}/${OPENED}`;
    const branches = valueAt(this.read(name), 'branches');
    if (Array.isArray(branches)) return branches.map(String);
    // Release 0.1 left the file empty.
    return fs.existsSync(this.pathOf(name)) ? [DEFAULT_BRANCH] : [];
  }

  setOpenedBranches(repo: string, branches: readonly string[]): void {
    const name = `${folderOf(repo)}/${OPENED}`;
    if (branches.length > 0) this.write(name, asJson({ version: FORMAT_VERSION, branches }));
    else fs.rmSync(this.pathOf(name), { force: true });
  }

  pathOf(name: string): string {
    return path.join(this.dir, name);
  }

  write(name: string, text: string): void {
    const file = this.pathOf(name);
    try {
      fs.mkdirSync(path.dirname(file), { recursive: true });
      fs.writeFileSync(`${file}.part`, text);
      fs.renameSync(`${file}.part`, file);
    } catch (error) {
      throw new MigrationError(`${file} cannot be written (${messageOf(error)}).`);
    }
  }

  private read(name: string): unknown {
    let stored: unknown;
    try {
      stored = JSON.parse(fs.readFileSync(this.pathOf(name), 'utf8'));
    } catch {
      return undefined;
    }
    const version = valueAt(stored, 'version');
    if (typeof version === 'number' && version > FORMAT_VERSION)
      throw new MigrationError(
        `${this.pathOf(name)} was written by a later mcp-migrate. Upgrade, or choose another folder.`,
      );
    return version === FORMAT_VERSION ? stored : undefined;
  }
}
