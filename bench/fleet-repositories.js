// Local git repositories for the batch benchmark: the fixtures' inputs, and some that are broken.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { globbySync } from 'globby';

const FIXTURES = path.join(path.dirname(fileURLToPath(import.meta.url)), '../fixtures');

const git = (cwd, ...args) =>
  execFileSync('git', ['-c', 'user.name=Bench', '-c', 'user.email=bench@example.invalid', ...args], { cwd });

function commitAll(dir) {
  git(dir, 'add', '-A');
  git(dir, 'commit', '-qm', 'Start');
}

const BREAKAGES = {
  missing: (dir) => fs.rmSync(dir, { recursive: true }),
  'no-repository': (dir) => fs.rmSync(path.join(dir, '.git'), { recursive: true }),
  corrupt(dir) {
    const tree = git(dir, 'rev-parse', 'HEAD^{tree}').toString().trim();
    fs.rmSync(path.join(dir, '.git/objects', tree.slice(0, 2), tree.slice(2)));
  },
  'bad-manifest'(dir) {
    fs.writeFileSync(path.join(dir, 'package.json'), '{ "name": ');
    commitAll(dir);
  },
  // Git waits for a writer that never comes.
  hangs: (dir) => execFileSync('mkfifo', [path.join(dir, '.git/packed-refs')]),
};

/** Returns their names. The broken ones are spread evenly, and start with `broken`. */
export function createRepositories(root, total, broken) {
  const inputs = globbySync('*/*/input', { cwd: FIXTURES, onlyDirectories: true, absolute: true }).sort();
  const breakages = Object.entries(BREAKAGES);
  const gap = total / broken;
  return Array.from({ length: total }, (_, index) => {
    const [kind, spoil] = index % gap === 0 ? breakages[(index / gap) % breakages.length] : [];
    const name = kind ? `broken-${index}-${kind}` : `server-${index}`;
    const dir = path.join(root, name);
    fs.mkdirSync(dir);
    fs.copyFileSync(path.join(FIXTURES, 'package.default.json'), path.join(dir, 'package.json'));
    fs.cpSync(inputs[Math.floor((index * inputs.length) / total)], dir, { recursive: true });
    git(dir, 'init', '-q', '--template=', '-b', 'main');
    commitAll(dir);
    spoil?.(dir);
    return name;
  });
}

/** A git that a killed batch has left waiting ends when its pipe is closed. */
export function releaseHung(root, names) {
  for (const name of names.filter((name) => name.endsWith('hangs')))
    fs.closeSync(fs.openSync(path.join(root, name, '.git/packed-refs'), 'r+'));
}
