// What 2026-07-28 deprecates. `questions` says so where a server asks for roots or sampling in the old way.
import { fieldsNamed } from '../../src/analysis/fields.js';
import type { Program } from '../../src/mcp/program.js';
import { methodHandlersOf } from '../../src/mcp/sdk/registrations.js';
import { entriesOf } from '../../src/mcp/serving.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { fileOf } from '../../src/engine/syntax/nodes.js';
import { review, type Observation } from '../../src/engine/transform.js';
import type { Settings } from '../../src/mcp/settings.js';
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
  const calls = program
    .callsOfMethod(['sendLoggingMessage', 'log'], 'mcp-server', 'server', 'member')
    .filter(({ call }) => !program.inTest(call));
  const declared = fieldsNamed(program, 'capabilities').flatMap(({ value }) => program.flow.lineageOf(value));
  return fieldsNamed(program, 'logging')
    .filter(({ holder }) => declared.some(({ node }) => node === holder))
    .map(({ site }) => site)
    .filter((site) => calls.some(({ call }) => program.inGroupOf(site, call)));
}

const FEATURES: readonly [message: string, find: (program: Program, settings: Settings) => ts.Node[]][] = [
  [
    'Logging to the client is deprecated in 2026-07-28, and still works. In time, log to stderr or with OpenTelemetry.',
    loggingOf,
  ],
  [
    "Sampling is deprecated in 2026-07-28, and still works. In time, servers call a model's API directly.",
    (program) => [...handlersOf(program, 'sampling/createMessage'), ...questionsOf(program, 'createMessage')],
  ],
  [
    'Roots are deprecated in 2026-07-28, and still work. In time, folders are passed as arguments or settings.',
    (program) => [...handlersOf(program, 'roots/list'), ...questionsOf(program, 'listRoots')],
  ],
  [
    'The HTTP+SSE transport is deprecated, and carries only the old protocol. Remove it once the other side speaks Streamable HTTP.',
    sseTransportsOf,
  ],
];

export const deprecations = (program: Program, settings: Settings): Observation[] =>
  FEATURES.flatMap(([message, find]) =>
    byServer(
      program,
      find(program, settings).filter((node) => !program.inTest(node)),
    ).map(([first]) => review(first, 'deprecated', message)),
  );
