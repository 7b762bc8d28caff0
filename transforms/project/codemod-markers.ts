// The official codemod marks what it could not migrate. A marker is deleted once its cause is gone.
import { loadsOf } from '../../src/analysis/loads.js';
import { defineMessages } from '../../src/engine/messages.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { importedName, namedImportsOf } from '../../src/engine/syntax/imports.js';
import { fileOf, keyOf, literalText, methodCall } from '../../src/engine/syntax/nodes.js';
import { nodesOf } from '../../src/engine/syntax/parse.js';
import { commentRangesWithin, removeRange } from '../../src/engine/syntax/rewrite.js';
import { fixed, manual, placeOf, type Observation } from '../../src/engine/transform.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { registrationsOf } from '../../src/mcp/sdk/registrations.js';
import { SCOPE, isV1, isV2 } from '../../src/mcp/sdk/routes.js';
import type { Migration, Settings } from '../../src/mcp/settings.js';
import { optionalCompletablesOf } from '../../src/mcp/zod.js';
import { context } from '../sdk/context.js';
import { isWholeSchema, sitesOf } from '../sdk/facts/schema-sites.js';

const MESSAGES = defineMessages({
  cleared: "The work that the official codemod's comment asked for is done, so the comment is deleted.",
  open: (text: string) =>
    `The official codemod left a comment here, and the work may not be done: "${text}" Do what it says, then delete the comment.`,
});

const PREFIX = '@mcp-codemod-error';

/** The rewrites move code and put statements before it, so a cause is looked for in the marker's whole file. */
interface MarkedFile {
  program: Program;
  source: ts.SourceFile;
  /** Whether the `context` transform finds a read of the old context in the file's group. */
  readsOldContext: boolean;
}

const callsIn = ({ source }: MarkedFile, names: RegExp): ts.CallExpression[] =>
  nodesOf(source)
    .filter(ts.isCallExpression)
    .filter((call) => methodCall(call)?.call === call && names.test(methodCall(call)!.name));

/** The names that a file imports or re-exports from some modules. */
const namesFrom = (
  { source }: MarkedFile,
  isWanted: (module: string | undefined) => boolean,
): (string | undefined)[] => [
  ...namedImportsOf(source).flatMap(({ module, braces }) =>
    isWanted(module) ? braces.elements.map(importedName) : [],
  ),
  ...nodesOf(source)
    .filter(ts.isExportSpecifier)
    .filter(({ parent }) => isWanted(literalText(parent.parent.moduleSpecifier)))
    .map(({ propertyName, name }) => (propertyName ?? name).text),
];

function hasWholeSchemas(markedFile: MarkedFile): boolean {
  const { program, source } = markedFile;
  const isKnown = (call: ts.Node): boolean => registrationsOf(program).some((found) => found.call === call);
  return (
    callsIn(markedFile, /^register(Tool|Prompt)$/).every(isKnown) &&
    sitesOf(program)
      .filter(({ call }) => call.getSourceFile() === source)
      .every(({ schemas }) => schemas.length > 0 && schemas.every((schema) => isWholeSchema(program, schema)))
  );
}

const followsContext = ({ program, source, readsOldContext }: MarkedFile): boolean =>
  !readsOldContext &&
  nodesOf(source).some((node) => ts.isParameter(node) && program.withRole(node, 'context', 'flat-context').length > 0);

/** The markers whose cause can be looked for, by their wording. */
const CAUSES: readonly [wording: RegExp, isGone: (markedFile: MarkedFile, match: RegExpExecArray) => boolean][] = [
  [
    /^Could not automatically migrate \.(\w+)\(\)/,
    (markedFile, [, name]) => !callsIn(markedFile, RegExp(`^${name}$`)).length,
  ],
  [/ould not verify .* is a schema object/, hasWholeSchemas],
  [/^(Destructuring of context|Cannot rename 'extra'|The context object is forwarded)/, followsContext],
  [/^Parameter annotation .* mentions a context type/, followsContext],
  [
    /^This object looks like a v1 handler-context mock/,
    ({ source }) =>
      !nodesOf(source).some(
        (node) =>
          ts.isObjectLiteralElementLike(node) && /^(send(Request|Notification)|requestId)$/.test(keyOf(node) ?? ''),
      ) && source.text.includes('mcpReq'),
  ],
  [
    /^(Custom method handler|set\w+Handler (takes the method string|with a non-string))/,
    (markedFile) =>
      callsIn(markedFile, /^set(Request|Notification)Handler$/).every((call) => literalText(call.arguments[0])),
  ],
  [
    /^(?:Re-exported )?([\w, ]+?)(?:: resource-server auth helpers routed to| now points at) the frozen/,
    (markedFile, [, names]) =>
      !namesFrom(markedFile, (module) => module === `${SCOPE}/server-legacy/auth`).some((name) =>
        names!.split(', ').includes(name ?? ''),
      ),
  ],
  [
    /^Unknown SDK (import|export|mock|dynamic import) path|^(Mock factory from|Dynamic import of) \S+ (mixes|provides|destructures)/,
    ({ source }) => !loadsOf(source).some(({ module }) => isV1(module)),
  ],
  [
    /^(Re-exported ErrorCode was split|\w+ is not exported by the v2 packages)/,
    (markedFile) => !namesFrom(markedFile, (module) => isV1(module) || isV2(module)).includes('ErrorCode'),
  ],
  [
    /^completable\(\) first argument/,
    ({ program, source }) => !optionalCompletablesOf(program).some((call) => call.getSourceFile() === source),
  ],
];

const isDone = (markedFile: MarkedFile, text: string): boolean =>
  CAUSES.some(([wording, isGone]) => {
    const match = wording.exec(text);
    return match !== null && isGone(markedFile, match);
  });

async function markersIn(program: Program, source: ts.SourceFile, settings: Settings): Promise<Observation[]> {
  const group = program.graph.groupOf(fileOf(source));
  const readsOldContext = (await context.run(program.project, settings)).some(({ at }) =>
    group.includes(placeOf(at).file),
  );
  const markedFile = { program, source, readsOldContext };
  const comments = [...(ts.getLeadingCommentRanges(source.text, 0) ?? []), ...commentRangesWithin(source)];
  return comments.flatMap(({ pos, end }) => {
    const text = RegExp(`^/\\* ${PREFIX} ([^]*?)\\s*\\*/$`).exec(source.text.slice(pos, end))?.[1];
    if (text === undefined) return [];
    const at = { file: source.fileName, offset: pos };
    const open = text.split(' | ').find((part) => !isDone(markedFile, part));
    return open === undefined
      ? fixed(at, MESSAGES.cleared(), [removeRange(source, pos, end)])
      : manual(at, MESSAGES.open(/^.*?[.](?= |$)/.exec(open)?.[0] ?? open));
  });
}

export const codemodMarkers: Migration = {
  id: 'codemod-markers',
  after: ['helpers'],
  messages: MESSAGES,
  async run(project, settings) {
    const marked = [...project.sources.values()].filter(({ text }) => text.includes(PREFIX));
    return (await Promise.all(marked.map((source) => markersIn(programOf(project), source, settings)))).flat();
  },
};
