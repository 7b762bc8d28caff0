// SDK v2 checks the type of a low-level handler's result, where v1 took any object.
import { rangeOf } from '../../src/analysis/versions.js';
import { groupBy } from '../../src/engine/collections.js';
import { defineMessages } from '../../src/engine/messages.js';
import type { Project } from '../../src/engine/project.js';
import { fileOf } from '../../src/engine/syntax/nodes.js';
import { fixed } from '../../src/engine/transform.js';
import { programOf } from '../../src/mcp/program.js';
import type { Migration } from '../../src/mcp/settings.js';
import { NODE_TYPES } from '../../src/mcp/types/shipped.js';
import { checkerOptionsFor } from './facts/type-check.js';
import { handlersToCheck, type TypedHandler } from './facts/typed-results.js';
import { RepairSearch, type Repair } from './result-repairs.js';

const needs = ({ method, results }: TypedHandler): string =>
  `SDK v2 expects \`${method}\` to return a \`${results[0]}\`.`;

const MESSAGES = defineMessages({
  'literal-type': (handler: TypedHandler) =>
    `${needs(handler)} Literals in the result now keep their types, with \`as const\`.`,
  'result-annotation': (handler: TypedHandler) =>
    `${needs(handler)} The code that builds the result now has the SDK's type.`,
  'result-cast': (handler: TypedHandler) => `${needs(handler)} The result has a wider type, so it is cast.`,
  'unchecked-result': (handler: TypedHandler) =>
    `${needs(handler)} The result's type comes from another package or does not match, so it is cast through \`unknown\`. Remove the cast if the code compiles without it.`,
});

/** Node's types are slow to load, so they are asked only where they may save a cast. */
function repairsOf(project: Project, handlers: readonly TypedHandler[]): Repair[] {
  const file = fileOf(handlers[0]!.call);
  const searchWith = (...packages: string[]): RepairSearch =>
    new RepairSearch(project, checkerOptionsFor(project, file), handlers, resultTypes.id, packages);
  const search = searchWith();
  const hasNodeTypes = rangeOf(project, project.packageOf(file), NODE_TYPES) !== undefined;
  return (search.hasUncheckedResults && hasNodeTypes ? searchWith(NODE_TYPES) : search).repairs();
}

export const resultTypes: Migration = {
  id: 'request-handlers',
  // The checker needs the helpers' types, and `dependencies` needs the imports that this adds.
  after: ['helpers'],
  role: 'needed',
  messages: MESSAGES,
  run(project) {
    if (![...project.sources.values()].some(({ text }) => text.includes('setRequestHandler'))) return [];
    const builds = groupBy(handlersToCheck(programOf(project)), ({ call }) =>
      JSON.stringify([project.packageOf(fileOf(call)).dir, checkerOptionsFor(project, fileOf(call))]),
    );
    const repairs = [...builds.values()].flatMap((handlers) => repairsOf(project, handlers));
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
