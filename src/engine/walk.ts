// Code on disk, found with no regard to .gitignore, and through links.
import fs from 'node:fs';
import { isCode, join } from './paths.js';

const MAX_ENTRIES = 50_000;

export const isFile = (file: string): boolean => {
  try {
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
};

function entriesOf(dir: string, seen: Set<string>): fs.Dirent[] {
  try {
    const real = fs.realpathSync(dir);
    return seen.has(real) ? [] : (seen.add(real), fs.readdirSync(dir, { withFileTypes: true }));
  } catch {
    return [];
  }
}

/** Hidden folders and installed packages are passed over. A link to a huge folder ends the search early. */
export function codeFilesUnder(root: string): { files: string[]; isComplete: boolean } {
  const [files, folders, seen] = [[] as string[], [root], new Set<string>()];
  let count = 0;
  for (const dir of folders) {
    for (const entry of entriesOf(dir, seen)) {
      if (++count > MAX_ENTRIES) return { files, isComplete: false };
      if (entry.name.startsWith('.') || entry.name === 'node_modules') continue;
      const path = join(dir, entry.name);
      if (entry.isDirectory() || !(entry.isFile() || isFile(path))) folders.push(path);
      else if (isCode(path)) files.push(path);
    }
  }
  return { files, isComplete: true };
}
