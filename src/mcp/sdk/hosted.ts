// The code that a framework routes requests to.
import type { ts } from 'ts-morph';
import { memoize } from '../../engine/collections.js';
import { fileOf } from '../../engine/syntax/nodes.js';
import { nodesOfAll } from '../../engine/syntax/parse.js';
import type { Program } from '../program.js';
import { MCP_HANDLER } from './frameworks.js';
import { entriesOf, pinnedEntriesOf } from '../serving.js';

const WORKER_HELPERS = ['workerRoute', 'workerHandler', 'workerHandlerWithAuth'];

/** The files of the servers that a platform hosts for both eras. The platform may check requests in ways that the code does not show. */
export const hostedFilesOf = memoize((program: Program): Set<string> => {
  const calls = [
    ...[...entriesOf(program).filter(({ name }) => name === MCP_HANDLER), ...pinnedEntriesOf(program)].map(
      ({ call }) => call,
    ),
    ...WORKER_HELPERS.flatMap((name) => program.callsOfFunction(name)),
  ];
  return new Set(calls.flatMap((call) => program.graph.groupOf(fileOf(call))));
});

export const hostedNodesOf = (program: Program): ts.Node[] =>
  nodesOfAll(
    program.graph.sdkSources.filter(
      ({ fileName }) => hostedFilesOf(program).has(fileName) && !program.graph.isTest(fileName),
    ),
  );
