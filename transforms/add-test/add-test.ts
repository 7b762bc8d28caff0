// `--add-test`: one test for each server, which connects a client of each era and compares what they list.
import { quote } from 'shlex';
import { looksLikeTest } from '../../src/analysis/test-files.js';
import { rangeOf } from '../../src/analysis/versions.js';
import { DataFiles } from '../../src/engine/data-edits.js';
import { lineEndingOf, type Edit } from '../../src/engine/edits.js';
import type { Message } from '../../src/engine/messages.js';
import { packageManagerOf } from '../../src/engine/package-manager.js';
import { basename, dirname, isCode, isTypeScript, join, relative } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { UNSHIPPED_FOLDER, scriptOf } from '../../src/engine/scripts.js';
import { printed } from '../../src/engine/style/prettier.js';
import { styleOf } from '../../src/engine/syntax/style.js';
import { fixed, manual, review, type Observation, type Place } from '../../src/engine/transform.js';
import { shown, type Package } from '../../src/engine/workspace.js';
import { CLIENT } from '../../src/mcp/sdk/routes.js';
import { mayServeMcp } from '../../src/mcp/sdk/uses-mcp.js';
import type { Migration } from '../../src/mcp/settings.js';
import { NODE_TYPES, versionFor } from '../project/dependencies-versions.js';
import { noticeOf } from '../project/helpers-header.js';
import { dialectOf } from './dialect.js';
import { launchOf, type Launch } from './launch.js';
import { MESSAGES } from './messages.js';
import { expectsRefusal, refusalEdits } from './outdated-test.js';
import { TEST_NAMES, placementFor, type Placement } from './placement.js';
import { configOf } from './runner-config.js';
import { runnerOf, type Runner } from './runner.js';
import { listsOf, serverOf, type Server } from './server.js';
import { connectsBothEras, textOfTest, type TestPlan } from './test-text.js';

const TSX_RANGE = '^4.19.0';
const PRINT_WIDTH = 100;

const hasOurName = (file: string): boolean => TEST_NAMES.some((name) => basename(file).startsWith(name));

/** The tests that an earlier run wrote, and any of the project's own that do the same. */
const eraTestsOf = (project: Project, owner: Package): string[] =>
  [...project.original]
    .filter(([file]) => isCode(file) && project.packageOf(file) === owner)
    .filter(([file, text]) =>
      hasOurName(file) ? text.includes(CLIENT) : connectsBothEras(text) && looksLikeTest(project, file, []),
    )
    .map(([file]) => file);

/** The `dependencies` transform declares the client, as it does every package that changed code imports. */
function manifestEdits(
  project: Project,
  owner: Package,
  runner: Runner,
  launch: Launch,
  { file, isPickedUp }: Placement,
): Edit[] {
  const files = new DataFiles(project.texts);
  const manifest = files.get(join(owner.dir, 'package.json'));
  const declare = (name: string, range: string): void => {
    if (rangeOf(project, owner, name) === undefined) manifest.set(['devDependencies'], name, range);
  };
  const { name, script, home, line } = runner;
  const needsLoader = script === undefined && name === 'node:test' && isTypeScript(file);
  if (launch.loadsTsx || needsLoader) declare('tsx', TSX_RANGE);
  if (isTypeScript(file) && name !== 'bun:test') declare(NODE_TYPES, versionFor(project, owner, NODE_TYPES)!);
  const path = quote(relative(home.dir, file));
  if (script === undefined) {
    const command =
      name === 'node:test' ? `${needsLoader ? 'tsx' : 'node'} --test` : name === 'vitest' ? 'vitest run' : name;
    manifest.set(['scripts'], runner.entryScript, `${command} ${path}`, true);
  } else if (!isPickedUp)
    files.get(join(home.dir, 'package.json')).set(
      ['scripts'],
      script,
      scriptOf(home, script)!.replace(line, () => `${line} ${path}`),
    );
  return files.edits();
}

/** Vitest runs a member's tests from the member's folder or from the top of the monorepo. */
function folderFor(owner: Package, { name, home }: Runner, file: string): TestPlan['cwd'] {
  if (name === 'vitest' && owner.dir !== owner.installRoot)
    return { fromTest: relative(dirname(file), owner.dir) || '.', isModule: owner.manifest['type'] === 'module' };
  return home === owner ? undefined : { fromRunner: relative(home.dir, owner.dir) };
}

function planOf(owner: Package, cwd: TestPlan['cwd'], server: Server, launch: Launch, manager: string): TestPlan {
  const { args, env, endpoint, sources } = server;
  return {
    args: [...(launch.loadsTsx ? ['--import', 'tsx'] : []), relative(owner.dir, launch.file), ...args],
    env,
    cwd,
    buildCommand: launch.builds ? `${manager} run build` : undefined,
    endpoint,
    lists: listsOf(server),
    comparesSchemas: !endpoint || !sources.some(({ text }) => text.includes('withSessionHandles(')),
  };
}

/** The project's formatter, if it has one, follows with the rest of the plan. */
function inStyleOf(project: Project, entry: string, file: string, runner: Runner, code: string): Promise<string> {
  const source = project.sources.get(entry)!;
  const { indent, quote, semicolon, trailingComma } = styleOf(source);
  const config = configOf(runner);
  const isInBrowser = /dom/.test(String(config['testEnvironment'] ?? config['environment']));
  const header = [isInBrowser && `/** @${runner.name}-environment node */`, noticeOf(project, file)].filter(Boolean);
  return printed(file, [...header, code].join('\n\n').replaceAll('\n', lineEndingOf(source.text)), {
    ...(indent === '\t' ? { useTabs: true } : { tabWidth: indent.length }),
    singleQuote: quote === "'",
    semi: semicolon !== '',
    trailingComma: trailingComma ? 'all' : 'none',
    printWidth: PRINT_WIDTH,
  });
}

const manifestOf = ({ dir }: Package): Place => ({ file: join(dir, 'package.json'), offset: 0 });

const declined = (owner: Package, why: Message): Observation => review(manifestOf(owner), why);

async function testFor(project: Project, owner: Package, server: Server): Promise<Observation> {
  const runner = runnerOf(project, owner);
  const entry = shown(project, server.entry);
  const launch = launchOf(project, owner, runner, server);
  if (!launch)
    return declined(owner, MESSAGES['cannot-start'](entry, 'it needs a build, and no `build` script only builds it'));
  const placement = placementFor(project, owner, runner, server.entry);
  if (!placement) return declined(owner, MESSAGES['no-place'](runner.line || runner.name));

  const { file } = placement;
  const { name: manager } = await packageManagerOf(owner.dir);
  const code = textOfTest(
    dialectOf(project, owner, runner, placement),
    planOf(owner, folderFor(owner, runner, file), server, launch, manager),
  );
  const text = await inStyleOf(project, server.entry, file, runner, code);
  const message = MESSAGES.added({
    file: shown(project, file),
    entry,
    transport: server.endpoint ? 'HTTP' : 'stdio',
    command: `${manager} run ${runner.entryScript}`,
    placeholders: server.placeholders,
  });
  const fix = [{ file, start: 0, end: 0, text }, ...manifestEdits(project, owner, runner, launch, placement)];
  return review(manifestOf(owner), message, fix);
}

async function testsFor(project: Project, owners: readonly Package[]): Promise<Observation[]> {
  const untested = owners.filter((owner) => eraTestsOf(project, owner).length === 0);
  const observations: Observation[] = [];
  for (const owner of untested) {
    const server = serverOf(project, owner);
    if (server) observations.push('entry' in server ? await testFor(project, owner, server) : declined(owner, server));
  }
  if (observations.length > 0 || untested.length < owners.length) return observations;
  const served = [...project.sources].find(
    ([file, { text }]) => owners.includes(project.packageOf(file)) && mayServeMcp(text),
  );
  return served ? [declined(project.packageOf(served[0]), MESSAGES['no-entry']())] : [];
}

function outdatedTestsOf(project: Project, owner: Package): Observation[] {
  const tests = eraTestsOf(project, owner)
    .flatMap((file) => project.sources.get(file) ?? [])
    .filter((source) => connectsBothEras(source.text) && !expectsRefusal(source))
    .filter(({ fileName, text }) => hasOurName(fileName) || text.includes('connectAndList('));
  const server = tests.length > 0 ? serverOf(project, owner) : undefined;
  if (!server || !('reason' in server) || server.reason !== 'modern-only') return [];
  return tests.map((source) => {
    const top = { file: source.fileName, offset: 0 };
    const edits = refusalEdits(source);
    return edits ? fixed(top, MESSAGES.updated(), edits) : manual(top, MESSAGES.outdated());
  });
}

export const addTest: Migration = {
  id: 'add-test',
  role: 'always',
  messages: MESSAGES,
  async run(project, { addsTest }) {
    const owners = project.packages.filter(
      ({ selected, dir, installRoot }) => selected && !UNSHIPPED_FOLDER.test(`${relative(installRoot, dir)}/`),
    );
    return [
      ...owners.flatMap((owner) => outdatedTestsOf(project, owner)),
      ...(addsTest ? await testsFor(project, owners) : []),
    ];
  },
};
