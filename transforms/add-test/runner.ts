// Which test runner a package uses, read from its test script.
import { recurse, unique } from '../../src/engine/collections.js';
import { split } from 'shlex';
import { providersOf } from '../../src/analysis/versions.js';
import { dependencyNames } from '../../src/engine/manifest.js';
import { basename } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { scriptOf } from '../../src/engine/scripts.js';
import type { Package } from '../../src/engine/workspace.js';

export type RunnerName = 'vitest' | 'jest' | 'mocha' | 'ava' | 'node:test' | 'bun:test';

export interface Runner {
  name: RunnerName;
  /** The package in whose folder it runs. */
  home: Package;
  /** The script that a person runs for the new test. */
  entryScript: string;
  /** The script that has the runner's command. Undefined if there is none yet. */
  script: string | undefined;
  /** Its command in that script, and the words after the runner's name. */
  line: string;
  args: string[];
  /** Whether the test script builds the package before it gets there. */
  followsBuild: boolean;
}

interface ScriptCommand {
  script: string;
  line: string;
  words: string[];
}

const PACKAGES: readonly RunnerName[] = ['vitest', 'jest', 'mocha', 'ava'];
const SCRIPT_CALL =
  /\b(?:npm run(?:-script)?|pnpm(?: run)?|yarn(?: run)?|bun run|node --run)(?: -s| --silent)? ([\w:.-]+)/;

function wordsOf(line: string): string[] {
  try {
    return split(line);
  } catch {
    return [];
  }
}

/** The commands that a script runs in turn, through the scripts that it calls. */
export const commandsOf = (owner: Package, first: string): ScriptCommand[] =>
  recurse<string, ScriptCommand[]>(first, [], (script, commandsIn) =>
    unique(
      [`pre${script}`, script].flatMap((name) =>
        (scriptOf(owner, name)?.split(/&&|\|\||;/) ?? []).flatMap((part) => {
          const line = part.trim();
          const named = /^(?:run-[sp]|npm-run-all) (.*)/.exec(line)?.[1]?.split(' ') ?? [
            SCRIPT_CALL.exec(line)?.[1] ?? '',
          ];
          const called = named.filter((other) => scriptOf(owner, other) !== undefined);
          return called.length > 0 ? called.flatMap(commandsIn) : [{ script: name, line, words: wordsOf(line) }];
        }),
      ),
    ),
  );

function runnerIn(words: readonly string[]): Pick<Runner, 'name' | 'args'> | undefined {
  for (const [index, word] of words.entries()) {
    const args = words.slice(index + 1);
    const name = PACKAGES.find((known) => known === basename(word).replace(/^_|\.m?js$/g, ''));
    if (name) return { name, args: args.filter((arg) => name !== 'vitest' || !/^(run|watch)$/.test(arg)) };
    if (word === 'bun' && args[0] === 'test') return { name: 'bun:test', args: args.slice(1) };
    if (/^(node|tsx)$/.test(word) && args.includes('--test')) return { name: 'node:test', args };
  }
  return undefined;
}

const testScriptOf = (owner: Package): string | undefined =>
  ['test', 'test:unit'].find((name) => scriptOf(owner, name) !== undefined);

function scriptedRunnerOf(home: Package): Runner | undefined {
  const entryScript = testScriptOf(home)!;
  let followsBuild = false;
  for (const { script, line, words } of commandsOf(home, entryScript)) {
    const found = runnerIn(words);
    if (found) return { ...found, home, entryScript, script, line, followsBuild };
    followsBuild ||= script === 'build' || /^tsc\b(?!.*--noEmit)/.test(line);
  }
  return undefined;
}

/** A member of a monorepo with no test script is tested from the top. With no runner at all, Node's own needs no install. */
export function runnerOf(project: Project, owner: Package): Runner {
  const providers = providersOf(project, owner);
  const home = providers.find((provider) => testScriptOf(provider) !== undefined);
  const scripted = home && scriptedRunnerOf(home);
  if (scripted) return scripted;
  const name = PACKAGES.find((known) => dependencyNames(owner.manifest).includes(known)) ?? 'node:test';
  // A package whose `test` script does something else gets a script beside it.
  const entryScript = scriptOf(owner, 'test') === undefined ? 'test' : 'test:protocol-eras';
  return { name, home: owner, entryScript, script: undefined, line: '', args: [], followsBuild: false };
}
