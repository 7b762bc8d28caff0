// Upgrades `ext-apps` with its server. Where the upgrade is not safe, the server still moves, and release 1 stays.
import type { Load } from '../../src/analysis/loads.js';
import { groupBy } from '../../src/engine/collections.js';
import { DataFiles } from '../../src/engine/data-edits.js';
import { sectionsDeclaring } from '../../src/engine/manifest.js';
import { defineMessages } from '../../src/engine/messages.js';
import { join } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { excerpt, fileOf, inTypeScript, unwrap } from '../../src/engine/syntax/nodes.js';
import { replaceRange } from '../../src/engine/syntax/rewrite.js';
import { fixed, review, type Fix, type Observation } from '../../src/engine/transform.js';
import { shown, type Package } from '../../src/engine/workspace.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import { moduleGraphOf } from '../../src/mcp/module-graph.js';
import { programOf } from '../../src/mcp/program.js';
import { APPS_SERVER } from '../../src/mcp/sdk/ext-apps.js';
import { isFrameworkOnV1 } from '../../src/mcp/sdk/framework-releases.js';
import { EXT_APPS } from '../../src/mcp/sdk/frameworks.js';
import { appRegistrationsOf, type Registration } from '../../src/mcp/sdk/registrations.js';
import type { Migration } from '../../src/mcp/settings.js';
import { appsHomeOf, appsLoadsOf, hasMoved, whyNotUpgraded, type NotUpgraded } from './facts/ext-apps.js';

const RANGE = '^2.2.0';

function causeOf(project: Project, cause: NotUpgraded): string {
  if (cause.reason === 'changed-api')
    return `${excerpt(cause.node)} in ${shown(project, fileOf(cause.node))} is different in release 2`;
  if (cause.reason === 'other-file') return `${cause.file} uses it too, and has not moved to SDK v2`;
  return cause.reason === 'zod' ? 'release 2 needs zod 4' : 'this package.json does not set its version alone';
}

const MESSAGES = defineMessages({
  upgraded: `Upgraded \`${EXT_APPS}\` to release 2, which uses SDK v2.`,
  kept: (cause: string) =>
    `\`${EXT_APPS}\` stays on release 1, because ${cause}. It works with the migrated server, and keeps SDK v1 installed as its peer dependency.`,
});

/** The server's types are no longer asked for, so a cast of it goes, with the directives that excused it. */
function throughHelper(project: Project, { call, receiver, inputs: [next], name }: Registration): Fix {
  const helper = requestHelper(project, call, 'throughApps');
  const { text } = call.getSourceFile();
  const comments = text.slice(receiver.pos, receiver.getStart()).replace(/\s*\/\/\s*(@ts-|eslint-).*/g, '');
  const opening = `${helper.local}(${unwrap(receiver).getText()}, ${call.expression.getText()}).${name}(`;
  const end = text.slice(next!.pos, next!.getStart()) === ' ' ? next!.getStart() : next!.pos;
  return [helper, replaceRange(call, call.getStart(), end, opening + comments.trimEnd())];
}

function migrate(project: Project, home: Package | undefined, loads: readonly Load[]): Observation[] {
  const graph = moduleGraphOf(project);
  const serving = loads.find(
    ({ node, module }) => module === APPS_SERVER && !graph.isTest(fileOf(node)) && hasMoved(project, fileOf(node)),
  );
  if (!serving || !isFrameworkOnV1(project, fileOf(serving.node), APPS_SERVER)) return [];
  const typed = appRegistrationsOf(programOf(project)).filter(
    ({ call }) => inTypeScript(call) && appsHomeOf(project, fileOf(call)) === home && hasMoved(project, fileOf(call)),
  );
  // Only the compiler can tell whether release 2 still has that error, and it is not installed yet.
  const excused = typed.find(({ call }) =>
    ts.findAncestor(call, ts.isStatement)!.getFullText().includes('@ts-expect-error'),
  );
  const cause: NotUpgraded | undefined = home
    ? (whyNotUpgraded(project, home, loads) ?? (excused && { reason: 'changed-api', node: excused.access }))
    : { reason: 'manifest' };
  if (cause) {
    const message = MESSAGES.kept(causeOf(project, cause));
    return [
      review(
        serving.node,
        message,
        typed.length > 0 ? typed.flatMap((found) => throughHelper(project, found)) : undefined,
      ),
    ];
  }
  const files = new DataFiles(project.texts);
  for (const section of sectionsDeclaring(home!.manifest, EXT_APPS))
    files.get(join(home!.dir, 'package.json')).set([section], EXT_APPS, RANGE);
  return [fixed(serving.node, MESSAGES.upgraded(), files.edits())];
}

export const extApps: Migration = {
  id: 'ext-apps',
  role: 'needed',
  messages: MESSAGES,
  run: (project) =>
    [...groupBy(appsLoadsOf(project), ({ node }) => appsHomeOf(project, fileOf(node)))].flatMap(([home, loads]) =>
      migrate(project, home, loads),
    ),
};
