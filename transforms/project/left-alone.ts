// Files that cannot be read, or that the user ignores, stay as they are. So must the code that they share objects with.
import { loadsOf } from '../../src/analysis/loads.js';
import { resolverOf } from '../../src/analysis/resolve.js';
import { groupBy } from '../../src/engine/collections.js';
import { defineMessages, type Message } from '../../src/engine/messages.js';
import { basename, embedsCode, isCode, isWithin, join } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { fileOf } from '../../src/engine/syntax/nodes.js';
import { manual, review, type Observation } from '../../src/engine/transform.js';
import { NOT_CHECKED_OUT } from '../../src/engine/workspace.js';
import { embeddedScriptsOf, runStringsOf } from '../../src/mcp/embedded-code.js';
import { hold } from '../../src/mcp/hold.js';
import { programOf } from '../../src/mcp/program.js';
import { contextReadsOf } from '../../src/mcp/sdk/context-reads.js';
import { methodHandlersOf, registrationsOf } from '../../src/mcp/sdk/registrations.js';
import { SCOPE, isSdk, isV1 } from '../../src/mcp/sdk/routes.js';
import { isHandWrittenServer, usesMcp } from '../../src/mcp/sdk/uses-mcp.js';
import { connectionsOf, serversOf } from '../../src/mcp/serving.js';
import type { Migration } from '../../src/mcp/settings.js';
import { mayUseSdkObjects } from './left-alone-submodules.js';

/** What a file that cannot be read appears to contain. */
type Contents = 'manifest' | 'unknown' | 'sdk' | 'other';

const skipped =
  (remedy: string) =>
  (detail: string, contents: Contents): string => {
    const again = `${remedy}, then run \`mcp-migrate\` again.`;
    const advice = {
      manifest: "So was its package's code. Fix the file, then run `mcp-migrate` again.",
      unknown: `It may use the SDK. ${again} If it has nothing to do with MCP, pass \`--ignore\` for it.`,
      sdk: `It uses the SDK. ${again}`,
      other: 'It does not appear to use the SDK.',
    };
    return `This ${detail}, so it was left unchanged. ${advice[contents]}`;
  };

const MESSAGES = defineMessages({
  'syntax-error': skipped('Fix the error'),
  'not-utf8': skipped('Save it as UTF-8'),
  'too-big': skipped('Move its data to a JSON file or split it'),
  'too-deep': skipped('Move its deeply nested data to a JSON file'),
  'too-complex': (detail: string) =>
    `\`mcp-migrate\` could not analyse this file, so it left the whole package unchanged. ${detail} If the file is generated, list it in .gitignore. Otherwise move it to a separate package, or migrate this package by hand.`,
  'outside-link': skipped('Import it by its real path and include that folder in the run'),
  'cannot-read': skipped('Check it out or make it readable'),
  excluded: skipped('Commit it as a source file'),
  'outside-project': skipped('Include its folder in the run'),
  'unread-submodule':
    'This submodule is not checked out. Your code passes it no SDK object, but it may import SDK v1 itself, so v1 stays installed. Check it out and run `mcp-migrate` again to remove v1.',
  'embedded-script':
    'This script uses SDK v1, and `mcp-migrate` rewrites only JavaScript and TypeScript files. Move that code into a module that the script imports, then run `mcp-migrate` again.',
  'versioned-import':
    'This loads SDK v1 by a URL or an `npm:` specifier, which `mcp-migrate` cannot rewrite. Declare the SDK in a package.json and import it by name, then run `mcp-migrate` again.',
  'all-ignored': '`--ignore` covers all the SDK v1 code in this package, so the package was not migrated.',
  'code-in-string':
    'Your code runs or saves this string, which loads SDK v1. `mcp-migrate` does not rewrite strings, so v1 stays installed. Change it to use `@modelcontextprotocol/server` or `@modelcontextprotocol/client`, as the migrated files do. Or move the code into a file, and run `mcp-migrate` again.',
  ignored:
    'This file is ignored, but it shares SDK objects with files that are not, and objects of SDK v1 and v2 do not work together. Stop ignoring it, then run `mcp-migrate` again.',
});

const V1_IDIOM =
  /\.(tool|prompt|resource|register(Tool|Prompt|Resource)|setRequestHandler|elicitInput|getClientCapabilities)\s*\(|\b(sendNotification|sendRequest|authInfo|requestInfo)\b/;

function unreadable(project: Project): Observation[] {
  const { graph } = programOf(project);
  const codeOf = (dir: string): string[] =>
    [...project.sources.keys()].filter((source) => project.packageOf(source).dir === dir).flatMap(graph.groupOf);
  const files = [...project.unreadable].filter(([file]) => !project.isIgnored(file));
  return files
    .filter(([file, { holds }]) => holds ?? project.packageOf(file).selected)
    .flatMap(([file, { defect, detail, text, offset = 0, isUnknown, holds }]) => {
      const at = { file, offset };
      if (defect === 'too-complex') {
        if (!detail) return [];
        const own = [...project.unreadable.keys()].filter(
          (other) => project.packageOf(other) === project.packageOf(file),
        );
        const manifest = join(project.packageOf(file).dir, 'package.json');
        return {
          ...manual(at, MESSAGES[defect](detail)),
          holds: [manifest, ...new Set(own.map(graph.groupOf))].flat(),
        };
      }
      const told = (contents: Contents): Message => MESSAGES[defect](detail, contents);
      if (basename(file) === 'package.json' && text.includes(SCOPE))
        return { ...manual(at, told('manifest')), holds: codeOf(project.packageOf(file).dir) };
      if (holds && detail === NOT_CHECKED_OUT && !mayUseSdkObjects(programOf(project), file))
        return review(at, MESSAGES['unread-submodule']());
      if (holds)
        return { ...manual(at, told(isUnknown ? 'unknown' : 'sdk')), holds: codeOf(holds).filter(graph.usesV1) };
      if (isUnknown) return hold(project, at, told('unknown'));
      const showsMcp = text.includes(SCOPE) || usesMcp(text) || isHandWrittenServer(text);
      if ((isCode(file) || embedsCode(file, text)) && (showsMcp || (V1_IDIOM.test(text) && graph.usesV1(file))))
        return hold(project, at, told('sdk'));
      // What matters behind a linked folder is named file by file.
      return files.some(([other]) => other !== file && isWithin(other, file)) ? [] : review(at, told('other'));
    });
}

/** Those of a client too, which a component is more likely to be given. */
const V1_CLIENT_IDIOM = /\.(setNotificationHandler|callTool(?=\([^()]*,\s*(undefined|\w+Schema)\b))\b/;

function embedded(project: Project): Observation[] {
  const { graph } = programOf(project);
  const { resolve } = resolverOf(project);
  const scripts = embeddedScriptsOf(project).flatMap(({ file, text, loads }) => {
    if (!project.packageOf(file).selected || project.isIgnored(file)) return [];
    const onV1 = loads.flatMap((load) => {
      const target = resolve(file, load.module);
      return target && graph.loadsSdk(target) && graph.usesV1(target) ? { ...load, target } : [];
    });
    const usesObjects = V1_IDIOM.test(text) || V1_CLIENT_IDIOM.test(text);
    const load = loads.find(({ module }) => isV1(module)) ?? (usesObjects ? onV1[0] : undefined);
    if (!load) return [];
    const holds = onV1.flatMap(({ target }) => graph.groupOf(target));
    return { ...manual({ file, offset: load.offset }, MESSAGES['embedded-script']()), holds };
  });
  const strings = groupBy(runStringsOf(project), (node) => ts.findAncestor(node, ts.isStatement));
  return [...scripts, ...[...strings.values()].map(([first]) => manual(first!, MESSAGES['code-in-string']()))];
}

/** As Deno and browsers write it. */
const V1_BY_URL = /^(npm:|https?:\/\/).*@modelcontextprotocol\/sdk\b/;

const versionedImports = (project: Project): Observation[] =>
  programOf(project).graph.sources.flatMap((source) => {
    const load = loadsOf(source).find(({ module = '' }) => V1_BY_URL.test(module));
    return load && !project.isIgnored(source.fileName) ? hold(project, load.node, MESSAGES['versioned-import']()) : [];
  });

function allIgnored(project: Project): Observation[] {
  const { graph } = programOf(project);
  const users = [...project.sources.keys()].filter((file) => graph.modulesNamedBy(file).some(isSdk));
  return [...groupBy(users, project.packageOf)].flatMap(([{ dir, selected }, files]) => {
    const file = join(dir, 'package.json');
    const isSkipped = selected && files.every(project.isIgnored) && files.some(graph.usesV1) && project.texts.has(file);
    return isSkipped ? review({ file, offset: 0 }, MESSAGES['all-ignored']()) : [];
  });
}

function ignored(project: Project): Observation[] {
  if (![...project.sources.keys()].some(project.isIgnored)) return [];
  const program = programOf(project);
  const { graph } = program;
  const calls = [...registrationsOf(program), ...methodHandlersOf(program), ...connectionsOf(program)].map(
    ({ call }) => call,
  );
  const made = [
    ...serversOf(program).map(({ node }) => node!),
    ...program.invocations.filter(({ expression }) => program.sdkNameOf(expression) === 'McpError'),
  ];
  const uses = [...calls, ...made, ...contextReadsOf(program).reads.map(({ node }) => node)].filter(
    (node) => project.isIgnored(fileOf(node)) && !program.inTest(node),
  );
  const isMoving = (file: string): boolean =>
    !project.isIgnored(file) && !graph.isTest(file) && graph.modulesNamedBy(file).some(isV1);
  return [...groupBy(uses, fileOf)]
    .filter(([file]) => graph.groupOf(file).some(isMoving))
    .map(([, [first]]) => hold(project, first!, MESSAGES.ignored()));
}

export const leftAlone: Migration = {
  id: 'left-alone',
  after: ['tasks'],
  role: 'always',
  messages: MESSAGES,
  run: (project) => [unreadable, embedded, versionedImports, ignored, allIgnored].flatMap((find) => find(project)),
};
