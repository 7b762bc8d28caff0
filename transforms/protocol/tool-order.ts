// A client can only cache a list that comes in the same order each time.
import { ts } from 'ts-morph';
import { isAsync } from '../../src/analysis/downlevel.js';
import { parametersOf } from '../../src/analysis/flow/calls.js';
import { requestHelper } from '../../src/analysis/helper-imports.js';
import { programOf, type Program } from '../../src/analysis/program.js';
import { concerns } from '../../src/analysis/sdk/catalogue.js';
import { methodHandlersOf, registrationsOf } from '../../src/analysis/sdk/registrations.js';
import { entriesOf, serversIn, type Entry } from '../../src/analysis/sdk/serving.js';
import { byCodeUnit } from '../../src/engine/plan.js';
import { excerpt, literalText, ownerOf } from '../../src/engine/syntax/nodes.js';
import { wrap } from '../../src/engine/syntax/rewrite.js';
import { freeName } from '../../src/engine/syntax/scopes.js';
import { fixed, review, type Fix } from '../../src/engine/transform.js';
import type { Migration } from '../settings.js';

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

function sorted(program: Program, { served, isFactory }: Entry, sortTools: string): Fix | undefined {
  if (!isFactory) return wrap(served, `${sortTools}(`, ')');
  const factories = program.flow.functionsOf(served);
  const mayBePromise = factories.some(
    (factory) =>
      isAsync(factory) ||
      /\bPromise\b/.test(factory.type?.getText() ?? '') ||
      [...(program.flow.callees.get(factory.body!) ?? [])].some(isAsync),
  );
  if (ts.isArrowFunction(served) && !ts.isBlock(served.body) && !mayBePromise)
    return wrap(served.body, `${sortTools}(`, ')');
  if (ts.isFunctionLike(served)) {
    const returns = ts.isBlock(served.body) ? served.body.statements.filter(ts.isReturnStatement) : [];
    return returns[0]?.expression && ts.isIdentifier(returns[0].expression)
      ? wrap(returns[0].expression, `${sortTools}(`, ')')
      : undefined;
  }
  const context = factories.some((factory) => parametersOf(factory).length > 0)
    ? freeName(served.getSourceFile(), 'context')
    : '';
  return wrap(
    served,
    mayBePromise ? `async (${context}) => ${sortTools}(await ` : `(${context}) => ${sortTools}(`,
    `(${context}))`,
  );
}

export const toolOrder: Migration = {
  id: 'tool-order',
  run(project, settings) {
    if (settings.toolOrder === 'source') return [];
    const program = programOf(project);
    const sorters = program.callsOfFunction('sortTools');
    const isSorted = ({ call, servers }: Entry): boolean =>
      sorters.some(
        (sorter) =>
          ts.findAncestor(sorter, (outer) => outer === call) ||
          (servers.length > 0 &&
            servers.every((server) => serversIn(program, sorter).includes(server)) &&
            !entriesOf(program).some((entry) => ts.findAncestor(sorter, (outer) => outer === entry.call))),
      );
    return entriesOf(program)
      .filter((entry) => !isSorted(entry) && !isInOrder(program, entry))
      .map((entry) => {
        const helper = requestHelper(project, entry.call, 'sortTools');
        const fix = sorted(program, entry, helper.local);
        return fix
          ? fixed(entry.call, 'sorted', 'New clients get the tools in the order of their names.', [helper, ...fix])
          : review(
              entry.served,
              'unclear-factory',
              `${excerpt(entry.served)} lists its tools in the order that it registers them. Make that order the same on every start.`,
            );
      });
  },
};
