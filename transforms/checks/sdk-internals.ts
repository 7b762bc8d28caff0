// Code on SDK v2 that reaches into the SDK. For v1, `v1-only` says so.
import type { ts } from 'ts-morph';
import { groupBy } from '../../src/engine/collections.js';
import { isIgnoredByComment } from '../../src/engine/comment-markers.js';
import { defineMessages } from '../../src/engine/messages.js';
import { excerpt, fileOf } from '../../src/engine/syntax/nodes.js';
import { manual, review, type Observation } from '../../src/engine/transform.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { patchesOf, prototypePatchesOf } from '../../src/mcp/sdk/patches.js';
import { privateReadsOf } from '../../src/mcp/sdk/private-members.js';
import { isKeptInV2 } from '../../src/mcp/sdk/private-uses.js';
import { isV2 } from '../../src/mcp/sdk/routes.js';
import { hasHandlerWrapperNear } from '../../src/mcp/sdk/stored-handlers.js';
import type { Migration } from '../../src/mcp/settings.js';

const UNKNOWN_TOOL = 'For an unknown tool, the stored handler now throws where v1 returned an error result.';

const RECHECK =
  'The requests of new clients take a different path through the SDK, so check that your change covers them.';

const MESSAGES = defineMessages({
  'private-member': (key: string, callsStoredHandler: boolean) =>
    `\`${key}\` is private to the SDK. It still works on v2, but any release can change it.${callsStoredHandler ? ` ${UNKNOWN_TOOL}` : ''}`,
  'bypassed-member': (node: ts.Node) =>
    `${excerpt(node)} is private to the SDK, so any release can change it, and the requests of new clients may bypass it. Use the public API, such as the object that \`registerTool\` returns.`,
  'handshake-member': (node: ts.Node) =>
    `${excerpt(node)} is private to the SDK and depends on \`initialize\`, which new clients never send. Read the client's name and capabilities from \`ctx.mcpReq.envelope\` in the handler.`,
  'patched-sdk': (module: string) => `The project patches \`${module}\`. ${RECHECK}`,
  'patched-class': (node: ts.Node) => `${excerpt(node)} changes a class of the SDK. ${RECHECK}`,
});

/** What a server fills in, or runs, only when a client sends `initialize`. */
const OF_HANDSHAKE = /^_(clientCapabilities|clientVersion|oninitialize)$/;

/** A place that was let through on v1 has been checked against v2. */
const isChecked = (node: ts.Node): boolean => isIgnoredByComment(node.getSourceFile(), node.getStart(), 'v1-only');

function privateMembers(program: Program): Observation[] {
  const reads = privateReadsOf(program, isV2).filter(({ node }) => !program.inTest(node) && !isChecked(node));
  // The polling of tasks is gone, and a server with no task never got there.
  const live = reads.filter((read) => read.key !== 'handleAutomaticTaskPolling' || !isKeptInV2(program, read));
  return [...groupBy(live, ({ node, key }) => `${fileOf(node)} ${key}`).values()].map(([first]) => {
    const { node, key } = first!;
    if (isKeptInV2(program, first!))
      return review(
        node,
        MESSAGES['private-member'](key, hasHandlerWrapperNear(program, node) && key === '_requestHandlers'),
      );
    return OF_HANDSHAKE.test(key)
      ? manual(node, MESSAGES['handshake-member'](node))
      : review(node, MESSAGES['bypassed-member'](node));
  });
}

export const sdkInternals: Migration = {
  id: 'sdk-internals',
  after: ['notifications'],
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    return [
      ...privateMembers(program),
      ...prototypePatchesOf(program)
        .filter(({ node, module }) => isV2(module) && !isChecked(node))
        .map(({ node }) => review(node, MESSAGES['patched-class'](node))),
      ...patchesOf(project, program)
        .filter(({ module }) => isV2(module))
        .map(({ file, module }) => review({ file, offset: 0 }, MESSAGES['patched-sdk'](module))),
    ];
  },
};
