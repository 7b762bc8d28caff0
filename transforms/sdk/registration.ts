// `.tool()`, `.prompt()` and `.resource()` became `registerTool()` and the like, which take a configuration object.
import { programOf } from '../../src/mcp/program.js';
import { INPUT_KEY } from '../../src/mcp/sdk/handlers.js';
import { overloadArgumentsOf, type Kind, type Part } from '../../src/mcp/sdk/overloads.js';
import { registrationsOf } from '../../src/mcp/sdk/registrations.js';
import { isV1 } from '../../src/mcp/sdk/routes.js';
import type { Edit } from '../../src/engine/edits.js';
import { defineMessages } from '../../src/engine/messages.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { excerpt } from '../../src/engine/syntax/nodes.js';
import { indentLines, insertAt, removeTypeArguments, renameKey, wrap } from '../../src/engine/syntax/rewrite.js';
import { indentOf, startsLine, styleAt } from '../../src/engine/syntax/style.js';
import { fixed } from '../../src/engine/transform.js';
import { hold } from '../../src/mcp/hold.js';
import type { Migration } from '../../src/mcp/settings.js';

export const NEW_NAME = { tool: 'registerTool', prompt: 'registerPrompt', resource: 'registerResource' } as const;

const renamed =
  (kind: Kind) =>
  (method: ts.Node): string =>
    `${excerpt(method)} is now \`${NEW_NAME[kind]}\`.`;

const byHand = (kind: Kind): string =>
  `Write this call as \`${NEW_NAME[kind]}\`, which SDK v1 has too, then run \`mcp-migrate\` again.`;

const MESSAGES = defineMessages({
  tool: renamed('tool'),
  prompt: renamed('prompt'),
  resource: renamed('resource'),
  'unclear-overload': (method: ts.Node, kind: Kind) =>
    `\`mcp-migrate\` cannot tell whether each argument of ${excerpt(method)} is a description, a zod shape or annotations. ${byHand(kind)}`,
  'own-method': (method: ts.Node, kind: Kind) =>
    `${excerpt(method)} may call either the SDK's method or one of your own, so \`mcp-migrate\` cannot rename it. ${byHand(kind)}`,
  'reserved-key':
    "SDK v2 treats `cacheHint` and `scopeChallenge` in a resource's metadata as options, where v1 listed them to clients. Rename the key, or move it under `_meta`.",
});

export const keyOfPart = (kind: Kind, part: Part): string =>
  part === 'schema' && kind !== 'resource' ? INPUT_KEY[kind] : part;

/** Gathers the arguments before the handler into a configuration object. */
export function configuration(handler: ts.Node, kind: Kind, parts: ReadonlyMap<Part, ts.Expression>): Edit[] {
  const call = handler.parent;
  if (parts.size === 0)
    return [insertAt(handler, handler.getStart(), `{},${startsLine(handler) ? `\n${indentOf(handler)}` : ' '}`)];
  if (kind === 'resource') return [];

  const labelled = [...parts].map(([part, value]) => {
    const key = keyOfPart(kind, part);
    return { value, label: value.getText() === key ? '' : `${key}: ` };
  });
  const [first, ...others] = labelled as [(typeof labelled)[0], ...typeof labelled];
  const last = labelled.at(-1)!.value;
  const labels = others.map(({ value, label }) => insertAt(value, value.getStart(), label));
  const isTall =
    startsLine(first.value) && call.getSourceFile().text.slice(first.value.getStart(), last.end).includes('\n');
  if (!isTall) return [...wrap(first.value, `{ ${first.label}`, ' }', last), ...labels];

  const [line, style] = [`\n${indentOf(first.value)}`, styleAt(call)];
  const { text } = call.getSourceFile();
  const commentEnd = text[last.end] === ',' ? ts.getTrailingCommentRanges(text, last.end + 1)?.at(-1)?.end : undefined;
  const closing = commentEnd
    ? insertAt(last, commentEnd, `${line}},`)
    : insertAt(last, last.end, `${style.trailingComma}${line}}`);
  return [
    insertAt(call, first.value.getStart(), `{${line}${style.indent}${first.label}`),
    ...indentLines(call, first.value.getStart(), last.end),
    ...labels,
    closing,
  ];
}

export const registration: Migration = {
  id: 'registration',
  after: ['context'],
  role: 'needed',
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    const reserved = registrationsOf(program)
      .filter(
        ({ kind, call, owners }) =>
          kind === 'resource' && call.arguments.length > 3 && owners.some(({ module }) => isV1(module)),
      )
      .filter(({ call }) =>
        program.flow
          .lineageOf(call.arguments[2]!)
          .some(({ declared }) => declared.has('cacheHint') || declared.has('scopeChallenge')),
      )
      .map(({ call }) => hold(project, call.arguments[2]!, MESSAGES['reserved-key']()));
    const rewritten = registrationsOf(program)
      .filter(({ isVariadic }) => isVariadic)
      .map(({ call, access, kind }) => {
        const parts = overloadArgumentsOf(program.flow, kind, call);
        const isAlsoOwn = program.flow.functionsOf(access).some((fn) => !program.inTest(fn));
        if (!parts || isAlsoOwn)
          return hold(
            project,
            access,
            parts ? MESSAGES['own-method'](access, kind) : MESSAGES['unclear-overload'](access, kind),
          );
        return fixed(access, MESSAGES[kind](access), [
          renameKey(access, NEW_NAME[kind]),
          ...removeTypeArguments(call),
          ...configuration(call.arguments.at(-1)!, kind, parts),
        ]);
      });
    return [...reserved, ...rewritten];
  },
};
