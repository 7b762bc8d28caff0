// Files that cannot be read, or that the user ignores, stay as they are. So must the code that they share objects with.
import { groupBy } from '../../src/engine/collections.js';
import { defineMessages, type Message } from '../../src/engine/messages.js';
import { basename, isCode } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { fileOf } from '../../src/engine/syntax/nodes.js';
import { manual, review, type Observation } from '../../src/engine/transform.js';
import { hold } from '../../src/mcp/hold.js';
import { programOf } from '../../src/mcp/program.js';
import { contextReadsOf } from '../../src/mcp/sdk/context-reads.js';
import { methodHandlersOf, registrationsOf } from '../../src/mcp/sdk/registrations.js';
import { SCOPE, isV1 } from '../../src/mcp/sdk/routes.js';
import { connectionsOf, serversOf } from '../../src/mcp/serving.js';
import type { Migration } from '../../src/mcp/settings.js';

/** What to do about a file that cannot be read, by what it appears to hold. */
const ADVICE = {
  manifest: 'So was the code of its package. Fix the file, and run again.',
  unknown: 'It may use the SDK: make it readable and run again, or ignore it.',
  sdk: 'It uses the SDK: fix it and run again, or migrate it by hand.',
  other: 'It does not appear to use the SDK.',
};

type Contents = keyof typeof ADVICE;

const skipped = (detail: string, contents: Contents): string =>
  `This ${detail}, and was left alone. ${ADVICE[contents]}`;

const MESSAGES = defineMessages({
  'syntax-error': skipped,
  'not-utf8': skipped,
  'too-big': skipped,
  'too-deep': skipped,
  'outside-link': skipped,
  'cannot-read': skipped,
  ignored:
    'This file is ignored, but shares SDK objects with files that are not, and v1 and v2 do not mix. Stop ignoring it, or migrate it by hand.',
});

const V1_IDIOM =
  /\.(tool|prompt|resource|register(Tool|Prompt|Resource)|setRequestHandler|elicitInput|getClientCapabilities)\s*\(|\b(sendNotification|sendRequest|authInfo|requestInfo)\b/;

function unreadable(project: Project): Observation[] {
  const { graph } = programOf(project);
  return [...project.unreadable]
    .filter(([file]) => project.packageOf(file).selected && !project.isIgnored(file))
    .map(([file, { defect, detail, text, offset = 0 }]) => {
      const at = { file, offset };
      const told = (contents: Contents): Message => MESSAGES[defect](detail, contents);
      if (basename(file) === 'package.json' && text.includes(SCOPE)) {
        const holds = [...project.sources.keys()]
          .filter((source) => project.packageOf(source) === project.packageOf(file))
          .flatMap(graph.groupOf);
        return { ...manual(at, told('manifest')), holds };
      }
      if (defect === 'cannot-read' && isCode(file)) return hold(project, at, told('unknown'));
      const matters = isCode(file) && (text.includes(SCOPE) || (V1_IDIOM.test(text) && graph.usesV1(file)));
      return matters ? hold(project, at, told('sdk')) : review(at, told('other'));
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
  run: (project) => [...unreadable(project), ...ignored(project)],
};
