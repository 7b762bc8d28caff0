// SDK v2 checks the type of a low-level handler's result, where v1 took any object.
import { groupBy } from '../../src/engine/collections.js';
import { defineMessages } from '../../src/engine/messages.js';
import { fileOf } from '../../src/engine/syntax/nodes.js';
import { fixed } from '../../src/engine/transform.js';
import { programOf } from '../../src/mcp/program.js';
import type { Migration } from '../../src/mcp/settings.js';
import { checkerOptionsFor } from './facts/type-check.js';
import { handlersToCheck, type TypedHandler } from './facts/typed-results.js';
import { RepairSearch } from './result-repairs.js';

const needs = ({ method, results }: TypedHandler): string => `SDK v2 needs a \`${results[0]}\` from \`${method}\`.`;

const MESSAGES = defineMessages({
  'literal-type': (handler: TypedHandler) =>
    `${needs(handler)} Literals in the result now keep their types, with \`as const\`.`,
  'result-annotation': (handler: TypedHandler) =>
    `${needs(handler)} The code that builds the result now has the SDK's type.`,
  'result-cast': (handler: TypedHandler) => `${needs(handler)} The result has a wider type, so it is cast.`,
  'unchecked-result': (handler: TypedHandler) =>
    `${needs(handler)} The result's type comes from another package or does not match, so it is cast unchecked. Remove the cast if the code compiles without it.`,
});

export const resultTypes: Migration = {
  id: 'request-handlers',
  role: 'needed',
  messages: MESSAGES,
  run(project) {
    if (![...project.sources.values()].some(({ text }) => text.includes('setRequestHandler'))) return [];
    const optionsOf = ({ call }: TypedHandler) => checkerOptionsFor(project, fileOf(call));
    const builds = groupBy(handlersToCheck(programOf(project)), (handler) =>
      JSON.stringify([project.packageOf(fileOf(handler.call)).dir, optionsOf(handler)]),
    );
    const repairs = [...builds.values()].flatMap((handlers) =>
      new RepairSearch(project, optionsOf(handlers[0]!), handlers, resultTypes.id).repairs(),
    );
    return [...groupBy(repairs, ({ handler }) => handler)].flatMap(([handler, own]) =>
      [...groupBy(own, ({ kind }) => kind)].map(([kind, alike]) =>
        fixed(
          handler.key,
          MESSAGES[kind](handler),
          alike.flatMap(({ fix }) => fix),
        ),
      ),
    );
  },
};
