// What 2026-07-28 deprecates. `questions` says so where a server asks for roots or sampling in the old way.
import { fieldsNamed } from '../../src/analysis/fields.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { fileOf } from '../../src/engine/syntax/nodes.js';
import { review, type Observation } from '../../src/engine/transform.js';
import { loggingPlacesOf } from '../../src/mcp/notifications/sends.js';
import type { Program } from '../../src/mcp/program.js';
import { methodHandlersOf } from '../../src/mcp/sdk/registrations.js';
import { entriesOf } from '../../src/mcp/serving.js';
import type { Settings } from '../../src/mcp/settings.js';
import { MESSAGES, type DeprecatedFeature } from './advice-messages.js';
import { byServer } from './by-server.js';

const handlersOf = (program: Program, wanted: string): ts.Node[] =>
  methodHandlersOf(program).flatMap(({ method, key }) => (method === wanted ? key : []));

/** Those that this run wrote are left out: `questions` has said it of the calls that they replace. */
const questionsOf = (program: Program, builder: string): ts.Node[] =>
  program
    .callsOfFunction(`inputRequired.${builder}`)
    .filter((call) => program.project.original.get(fileOf(call))?.includes('inputRequired'));

/** A server's counts only while it is kept beside its successor. Otherwise `sse-host` or `legacy` has more to say. */
const sseTransportsOf = (program: Program, { legacy }: Settings): ts.Node[] =>
  program.invocations.filter((call) => {
    const name = ts.isNewExpression(call) ? program.sdkNameOf(call.expression) : undefined;
    return name === 'SSEServerTransport'
      ? legacy === 'keep' && entriesOf(program).some((entry) => entry.isHttp && program.inGroupOf(entry.call, call))
      : name === 'SSEClientTransport';
  });

/** A server that sends logs is told so where it declares that it does, as its calls may have other findings. */
function loggingOf(program: Program): ts.Node[] {
  const calls = loggingPlacesOf(program);
  const declared = fieldsNamed(program, 'capabilities').flatMap(({ value }) => program.flow.lineageOf(value));
  return fieldsNamed(program, 'logging')
    .filter(({ holder }) => declared.some(({ node }) => node === holder))
    .map(({ site }) => site)
    .filter((site) => calls.some((call) => program.inGroupOf(site, call)));
}

const FEATURES: readonly [feature: DeprecatedFeature, find: (program: Program, settings: Settings) => ts.Node[]][] = [
  ['logging', loggingOf],
  [
    'sampling',
    (program) => [...handlersOf(program, 'sampling/createMessage'), ...questionsOf(program, 'createMessage')],
  ],
  ['roots', (program) => [...handlersOf(program, 'roots/list'), ...questionsOf(program, 'listRoots')]],
  ['sse', sseTransportsOf],
];

export const deprecations = (program: Program, settings: Settings): Observation[] =>
  FEATURES.flatMap(([feature, find]) =>
    byServer(
      program,
      find(program, settings).filter((node) => !program.inTest(node)),
    ).map(([first]) => review(first, MESSAGES.deprecated(feature))),
  );
