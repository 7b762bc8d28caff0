// A client can only cache a list that comes in the same order each time.
import { requestHelper } from '../../src/mcp/helper-imports.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { concerns } from '../../src/mcp/catalogue.js';
import { methodHandlersOf, registrationsOf } from '../../src/mcp/sdk/registrations.js';
import { entriesOf, pinnedEntriesOf, type Entry } from '../../src/mcp/serving.js';
import { byCodeUnit } from '../../src/engine/plan.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { literalText, ownerOf } from '../../src/engine/syntax/nodes.js';
import { fixed, review } from '../../src/engine/transform.js';
import type { Migration } from '../../src/mcp/settings.js';
import { helperCallsFor, wrapServed } from '../../src/mcp/served-wrapper.js';

/** True of no tools, and of tools with fixed names that one block registers in order. */
function isInOrder(program: Program, { servers }: Entry): boolean {
  const isOwn = (call: Parameters<typeof concerns>[1]): boolean =>
    servers.length === 0 || servers.some((server) => concerns(program, call, server));
  if (methodHandlersOf(program).some((handler) => handler.method === 'tools/list' && isOwn(handler))) return false;
  if (program.callsOfMethod(['update'], 'registered').some(isOwn)) return false;
  const calls = registrationsOf(program)
    .filter((found) => found.kind === 'tool' && isOwn(found))
    .map(({ call }) => call);
  const names = calls.map((call) => literalText(call.arguments[0]));
  const isOneBlock = calls.every(
    (call) =>
      ts.isExpressionStatement(call.parent) &&
      call.parent.parent === calls[0]!.parent.parent &&
      ownerOf(call) === ownerOf(calls[0]!),
  );
  // An object lists keys that are whole numbers first.
  return (
    (calls.length === 1 || isOneBlock) &&
    names.every(
      (name, index) =>
        name !== undefined && !/^\d+$/.test(name) && (index === 0 || byCodeUnit(names[index - 1]!, name) < 0),
    )
  );
}

export const toolOrder: Migration = {
  id: 'tool-order',
  after: ['questions'],
  run(project, settings) {
    if (settings.toolOrder === 'source') return [];
    const program = programOf(project);
    const sorted = entriesOf(program)
      .filter((entry) => helperCallsFor(program, entry, 'sortTools').length === 0 && !isInOrder(program, entry))
      .map((entry) => {
        const helper = requestHelper(project, entry.call, 'sortTools');
        const fix = [helper, ...wrapServed(program, entry, helper.local)];
        return fixed(entry.call, 'sorted', 'New clients get the tools in the order of their names.', fix);
      });
    const unsorted = pinnedEntriesOf(program)
      .filter((entry) => !isInOrder(program, entry))
      .map(({ call }) =>
        review(
          call,
          'pinned-sdk',
          '`agents` pins a release of the SDK in which the list cannot be sorted, so tools are listed as they are registered. Keep that order the same for every request.',
        ),
      );
    return [...sorted, ...unsorted];
  },
};
