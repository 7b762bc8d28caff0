// Each kind of manual work in a few words, which finish the sentence "Blocked: …".
import type { Blocker } from './results.js';

const OUTDATED_TEST = 'a test has to be updated';
const SESSION_STATE = 'it keeps state in a session';
const PRIVATE_MEMBERS = 'it uses private parts of the SDK';
const OWN_CLASSES = "it extends or patches the SDK's classes";
const DURABLE_OBJECT = 'it depends on the Durable Object of `McpAgent`';
const OLD_FRAMEWORK = 'it is built on a framework that needs SDK v1';
const HANDSHAKE = 'it depends on the `initialize` handshake';
const SESSION_LIMIT = 'it limits sessions, which new clients do not have';

/** By `transform/reason`, or else by transform. */
export const BLOCKER_WORDS: Readonly<Record<string, string>> = {
  'add-test': OUTDATED_TEST,
  'browser-entry': 'its browser build would load modules of Node',
  client: 'it has an MCP client that behaves differently on SDK v2',
  'client/moved-options': OUTDATED_TEST,
  codemod: 'one of your codemods failed on it',
  'codemod-markers': 'the official codemod left work in it',
  context: "its handlers' context could not be followed",
  cors: 'its CORS list lacks the new headers',
  dependencies: 'its dependencies have to be changed by hand',
  'dependencies/unbundled': 'its bundle would lack the new SDK packages',
  'earlier-release': 'code that an earlier mcp-migrate wrote has to be updated',
  engines: 'it runs on a Node older than 20',
  'engines/typescript': 'its TypeScript is too old for SDK v2',
  errors: 'it relies on errors that changed in SDK v2',
  frameworks: 'it uses a feature that its framework drops on SDK v2',
  'frameworks/durable-context': DURABLE_OBJECT,
  'frameworks/durable-object': DURABLE_OBJECT,
  'frameworks/durable-state': DURABLE_OBJECT,
  'frameworks/used-as-agent': DURABLE_OBJECT,
  'frameworks/module-state': SESSION_STATE,
  'frameworks/state': SESSION_STATE,
  'frameworks/session': 'it needs sessions, which its framework drops on SDK v2',
  'frameworks/sse': 'it serves HTTP+SSE through `mcp-handler`',
  'frameworks/sse-only': 'it serves only HTTP+SSE',
  'frameworks/session-test': OUTDATED_TEST,
  'frameworks/test': OUTDATED_TEST,
  genai: 'it passes MCP clients to `@google/genai` in a way that could not be followed',
  handshake: HANDSHAKE,
  'handshake-handlers': 'it answers the `initialize` handshake itself',
  'handshake-handlers/mocked-server': OUTDATED_TEST,
  helpers: 'the support code has to be fitted in by hand',
  'http-host': 'its HTTP route works only on the old protocol',
  'http-host/mocked-transport': OUTDATED_TEST,
  'http-host/store-grows': 'its session store would grow with each request',
  'http-sessions': 'work that it does once for each session would run for each request',
  'http-sessions/opening-limit': SESSION_LIMIT,
  'http-sessions/session-limit': SESSION_LIMIT,
  imports: 'it imports something that SDK v2 does not have',
  'left-alone': 'it has MCP code that could not be read or changed',
  legacy: 'it still has code for old clients',
  'listen-streams': 'its HTTP route cannot keep a stream of changes open',
  lockfile: 'its lockfile could not be refreshed',
  'method-lists': 'its list of MCP methods lacks the new ones',
  mocks: OUTDATED_TEST,
  'no-sdk': 'it implements the protocol itself',
  notifications: 'its notifications would not reach new clients',
  'oauth-client': 'its OAuth client does not meet the new requirements',
  'oauth-server': 'its OAuth server does not meet the new requirements',
  'other-servers': OLD_FRAMEWORK,
  'own-transport': 'it has its own transport',
  'package-name': 'it still names the package of SDK v1',
  questions: 'it asks the client in a way that new clients cannot answer',
  'rebuilt-request': 'it rebuilds requests without what new clients send',
  registration: 'it registers a tool, prompt or resource in a way that could not be rewritten',
  reminders: 'an earlier run left manual work in it',
  'request-handlers': 'it handles a method whose name could not be found',
  resumption: 'it resumes streams, which new clients cannot do',
  schemas: 'the zod version of its schemas has to be settled',
  'sdk-internals': PRIVATE_MEMBERS,
  'serve-stdio': 'the code that connects its server could not be rewritten',
  'serve-stdio/failing-connection': OUTDATED_TEST,
  'serve-stdio/mocked-connection': OUTDATED_TEST,
  'serve-stdio/not-served': 'it builds a server that other code has to serve',
  'serve-stdio/old-protocol': 'its stdio server works only on the old protocol',
  'server-factory': 'other code expects one server instance',
  'session-state': SESSION_STATE,
  'shared-server': 'all its clients share one server instance',
  'sse-host': 'it serves only HTTP+SSE',
  tasks: 'it uses the tasks of SDK v1',
  'tasks/in-test': OUTDATED_TEST,
  'tasks/not-mechanical': 'it has its own task store or task code',
  telemetry: 'its telemetry package needs SDK v1',
  'test-doubles': OUTDATED_TEST,
  'type-check': 'the migrated code does not compile',
  'type-check/deprecated': 'its linter forbids an API that SDK v2 deprecates',
  'v1-only': 'it uses the SDK in a way that works only on v1',
  'v1-only/changed-member': PRIVATE_MEMBERS,
  'v1-only/private-member': PRIVATE_MEMBERS,
  'v1-only/extends-protocol': OWN_CLASSES,
  'v1-only/overridden-method': OWN_CLASSES,
  'v1-only/patched-class': OWN_CLASSES,
  'v1-only/framework': OLD_FRAMEWORK,
  'v1-only/handed-to-package': 'it passes its server to a package that may need SDK v1',
  'v1-only/patched-sdk': 'it patches SDK v1',
  'varying-lists': 'its lists differ from session to session',
  verify: 'the migrated copy failed a check',
  workflows: 'a workflow has to be changed, which the token may not push',
  wrappers: 'it wraps a method of the SDK that has changed',
  'wrappers/faked-method': OUTDATED_TEST,
};

/** A kind that a later release has added goes by its id. */
export function wordsFor({ transform, reason }: Pick<Blocker, 'transform' | 'reason'>): string {
  if (reason === 'left-out') return 'a transform that it needs was left out';
  const key = [`${transform}/${reason}`, transform].find((id) => Object.hasOwn(BLOCKER_WORDS, id));
  return key === undefined ? `it has the finding \`${transform}/${reason}\`` : BLOCKER_WORDS[key]!;
}
