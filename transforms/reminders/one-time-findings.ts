// The manual findings that a later run cannot find again, because the migration rewrites the code that shows them.
import type { ProjectCheck } from '../../src/engine/plan.js';

/** Only a person can say when these are done. In a test, the test itself says so. */
const FOR_A_PERSON: Readonly<Record<string, readonly string[]>> = {
  'browser-entry': ['node-modules'],
  client: [
    'oauth-client',
    'oauth-errors',
    'overridden-header',
    'own-result-schema',
    'read-after-close',
    'refreshed-list',
    'refused-arguments',
    'result-union',
    'unclear-dialects',
    'unknown-tool',
    'whole-list',
  ],
  dependencies: ['unbundled'],
  errors: ['http-error-constructed', 'local-code', 'message-prefix', 'reworded-error', 'split-class', 'unclear-status'],
  frameworks: ['events', 'sse-dropped'],
  helpers: ['not-copied', 'second-copy'],
  'http-host': ['store-grows'],
  'http-sessions': ['opening-effect', 'opening-limit', 'session-limit', 'unknown-effect'],
  'no-sdk': ['legacy-left'],
  schemas: ['foreign-schema'],
  'server-factory': ['exported', 'never-connected'],
  tasks: ['asks', 'task-only'],
};

const FOR_TESTS: Readonly<Record<string, readonly string[]>> = {
  client: ['moved-options'],
  errors: ['listed-dialect', 'outdated-snapshot'],
  frameworks: ['session-test', 'test'],
  'handshake-handlers': ['mocked-server'],
  'http-host': ['mocked-transport'],
  'no-sdk': ['legacy-test'],
  'serve-stdio': ['failing-connection', 'mocked-connection'],
  tasks: ['in-test'],
  'test-doubles': ['both-methods', 'captured-schema', 'schema-shape', 'unclear-double'],
  wrappers: ['faked-method'],
};

const rowsOf = <Check>(reasons: Record<string, readonly string[]>, check: Check): [string, Check][] =>
  Object.entries(reasons).flatMap(([id, own]) => own.map((reason): [string, Check] => [`${id}/${reason}`, check]));

/** For each `transform/reason`, what shows that the work is done: a command of the project, or the deleted comment. */
export const ONE_TIME_FINDINGS = new Map<string, ProjectCheck | 'comment'>([
  ...rowsOf(FOR_A_PERSON, 'comment' as const),
  ...rowsOf(FOR_TESTS, 'tests' as const),
  ['dependencies/pinned-sdk', 'install'],
  ['type-check/new-error', 'build'],
  ['type-check/deprecated', 'lint'],
]);
