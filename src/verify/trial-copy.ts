// The temporary copy in which `--verify` works.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { globbySync } from 'globby';
import { onExit } from 'signal-exit';
import { unique } from '../engine/collections.js';
import { MigrationError, messageOf } from '../engine/errors.js';
import { ancestorsOf, basename, dirname, isWithin, join, relative, toPosix } from '../engine/paths.js';

/** Ignored files come too, as a build or a server may need generated code or an `.env`. */
const filesUnder = (root: string): string[] =>
  globbySync('**/*', {
    cwd: root,
    dot: true,
    onlyFiles: false,
    followSymbolicLinks: false,
    ignore: ['**/node_modules', '**/.git'],
  }).map((name) => join(root, name));

export class Copy {
  private readonly home = toPosix(fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'mcp-migrate-'))));
  private readonly release = onExit(() => this.empty());
  private readonly files: string[];
  private readonly base: string;

  /** `around` are files outside the roots that the build may read, such as a shared tsconfig. */
  constructor(cwd: string, roots: readonly string[], around: readonly string[]) {
    this.files = unique([...roots.flatMap(filesUnder), ...around]).filter((file) => !isWithin(file, this.home));
    this.base = ancestorsOf(cwd).find((dir) => [...roots, ...around].every((file) => isWithin(file, dir)))!;
  }

  pathOf(original: string): string {
    return join(this.home, basename(this.base), relative(this.base, original));
  }

  /** Both sides start from the same files at the same path, with nothing that the other has built or installed. */
  reset(): void {
    try {
      this.empty();
      fs.mkdirSync(this.home, { mode: 0o700 });
      for (const file of this.files) this.copy(file);
    } catch (error) {
      throw new MigrationError(`The project could not be copied for --verify (${messageOf(error)}).`);
    }
  }

  private copy(file: string): void {
    const [stats, target] = [fs.lstatSync(file, { throwIfNoEntry: false }), this.pathOf(file)];
    fs.mkdirSync(stats?.isDirectory() ? target : dirname(target), { recursive: true });
    if (stats?.isFile()) fs.copyFileSync(file, target, fs.constants.COPYFILE_FICLONE);
    if (!stats?.isSymbolicLink()) return;
    // A link must not lead the build back into the real tree.
    const linked = toPosix(path.resolve(dirname(file), fs.readlinkSync(file)));
    fs.symlinkSync(isWithin(linked, this.base) ? this.pathOf(linked) : linked, target);
  }

  private empty(): void {
    fs.rmSync(this.home, { recursive: true, force: true, maxRetries: 3 });
  }

  remove(): void {
    this.empty();
    this.release();
  }
}
