import type { Forecast } from '../src/engine/forecast.js';
import { inStages } from '../src/engine/stages.js';
import type { Stage } from '../src/engine/transform.js';
import type { Settings } from '../src/mcp/settings.js';
import { addTest } from './add-test/add-test.js';
import { cacheHints, copiedHints } from './catalogue/cache-hints.js';
import { toolOrder } from './catalogue/tool-order.js';
import { advice } from './checks/advice.js';
import { browserEntry } from './checks/browser-entry.js';
import { earlierRelease } from './checks/earlier-release.js';
import { oauthClient } from './checks/oauth-client.js';
import { oauthServer } from './checks/oauth-server.js';
import { ownTransport } from './checks/own-transport.js';
import { resumption } from './checks/resumption.js';
import { sdkInternals } from './checks/sdk-internals.js';
import { varyingLists } from './checks/varying-lists.js';
import { assumingServed } from './forecast/assumed-serving.js';
import { isCausedBy } from './forecast/consequences.js';
import { auth } from './http/auth.js';
import { separateBuild, serverFactory } from './http/factory/server-factory.js';
import { sharedServer } from './http/factory/shared-server.js';
import { needlessBranches } from './http/handler/http-host-stateless.js';
import { httpHost } from './http/handler/http-host.js';
import { legacy, legacyOption } from './http/handler/legacy.js';
import { routeFactory } from './http/handler/route-factory.js';
import { sseHost } from './http/handler/sse-host.js';
import { httpHooks } from './http/hooks.js';
import { changesOverHttp } from './http/host/changes.js';
import { cors } from './http/host/cors.js';
import { listenStreams } from './http/host/listen-streams.js';
import { methodLists } from './http/host/method-lists.js';
import { origin } from './http/host/origin.js';
import { questionRounds } from './http/host/question-rounds.js';
import { rebuiltRequest } from './http/host/rebuilt-request.js';
import { httpSessions } from './http/sessions/http-sessions.js';
import { sessionState } from './http/sessions/session-state.js';
import { extApps } from './integrations/ext-apps.js';
import { frameworks } from './integrations/frameworks.js';
import { genai } from './integrations/genai.js';
import { telemetry } from './integrations/telemetry.js';
import { v1Only } from './integrations/v1-only.js';
import { handshakeHandlers } from './lifecycle/handshake-handlers.js';
import { handshake } from './lifecycle/handshake.js';
import { notifications } from './lifecycle/notifications.js';
import { noSdkSessions } from './no-sdk/http-sessions.js';
import { noSdk } from './no-sdk/no-sdk.js';
import { codemodMarkers } from './project/codemod-markers.js';
import { externalZod } from './project/dependencies-externals.js';
import { sdkOverrides } from './project/dependencies-overrides.js';
import { dependencies } from './project/dependencies.js';
import { engines } from './project/engines.js';
import { formatting } from './project/formatting.js';
import { helperUpkeep } from './project/helpers-upkeep.js';
import { helpers } from './project/helpers.js';
import { leftAlone } from './project/left-alone.js';
import { libCheck } from './project/lib-check.js';
import { otherServers } from './project/other-servers.js';
import { packageName } from './project/package-name.js';
import { questions } from './questions/questions.js';
import { reminders } from './reminders/reminders.js';
import { unknownTools } from './sdk/client-unknown-tools.js';
import { client } from './sdk/client.js';
import { context } from './sdk/context.js';
import { expectedAnswers } from './sdk/errors-expected.js';
import { errors } from './sdk/errors.js';
import { imports } from './sdk/imports.js';
import { mocks } from './sdk/mocks.js';
import { privateMembers } from './sdk/private-members.js';
import { plainCalls } from './sdk/registration-plain-calls.js';
import { registration } from './sdk/registration.js';
import { requestHandlers } from './sdk/request-handlers.js';
import { resultTypes } from './sdk/result-types.js';
import { schemas } from './sdk/schemas.js';
import { serverInfo } from './sdk/server-info.js';
import { tasks } from './sdk/tasks.js';
import { capturedSchemas } from './sdk/test-doubles-schemas.js';
import { testDoubles } from './sdk/test-doubles.js';
import { storedWrappers } from './sdk/wrappers-stored.js';
import { wrappers } from './sdk/wrappers.js';
import { mockedConnections } from './stdio/mocked-connection.js';
import { pipedInput } from './stdio/piped-input.js';
import { serveStdio, sharedStdio } from './stdio/serve-stdio.js';
import { nodeTypes } from './types/node-types.js';
import { typeRepairs } from './types/repairs.js';
import { typeCheck } from './types/type-check.js';

/** Local rewrites to SDK v2. Imports move last, as they say what is v1. */
const SDK_PHASE = inStages<Settings>([
  tasks,
  plainCalls,
  storedWrappers,
  leftAlone,
  otherServers,
  v1Only,
  context,
  testDoubles,
  registration,
  wrappers,
  requestHandlers,
  errors,
  serverInfo,
  privateMembers,
  schemas,
  capturedSchemas,
  client,
  frameworks,
  telemetry,
  genai,
  pipedInput,
  imports,
  mocks,
]);

/** How each server is served. */
const PROTOCOL_PHASE = inStages<Settings>([
  unknownTools,
  expectedAnswers,
  handshakeHandlers,
  auth,
  separateBuild,
  serverFactory,
  sharedStdio,
  routeFactory,
  sharedServer,
  varyingLists,
  httpSessions,
  // One stage, in which the others fill in the plans that the first three add.
  httpHost,
  sseHost,
  serveStdio,
  sessionState,
  cacheHints,
  toolOrder,
  changesOverHttp,
  listenStreams,
  legacyOption,
  cors,
  methodLists,
  needlessBranches,
  copiedHints,
  mockedConnections,
  questions,
  questionRounds,
  rebuiltRequest,
  handshake,
  httpHooks,
  notifications,
  origin,
  sdkInternals,
  ownTransport,
  oauthClient,
  oauthServer,
  resumption,
  advice,
  earlierRelease,
  legacy,
  noSdkSessions,
  noSdk,
]);

/** Helpers, manifests and configs. */
const PROJECT_PHASE = inStages<Settings>([
  helpers,
  helperUpkeep,
  codemodMarkers,
  resultTypes,
  packageName,
  dependencies,
  sdkOverrides,
  externalZod,
  engines,
  libCheck,
  browserEntry,
  formatting,
]);

/** The compiler judges the result, with what the user's own codemods did to it. */
export const stagesWith = (codemods: readonly Stage<Settings>[]): Stage<Settings>[] => [
  ...SDK_PHASE,
  ...PROTOCOL_PHASE,
  [extApps],
  [addTest],
  ...PROJECT_PHASE,
  ...codemods,
  ...inStages<Settings>([nodeTypes, typeRepairs, typeCheck]),
  [reminders],
];

export const STAGES = stagesWith([]);

/** Type errors are not forecast: most would come from the blocker itself. */
export const FORECAST: Forecast<Settings> = {
  stages: [
    ...SDK_PHASE,
    ...assumingServed(PROTOCOL_PHASE),
    [extApps],
    ...PROJECT_PHASE.map((stage) => stage.filter((transform) => transform !== resultTypes && transform !== formatting)),
  ],
  isCausedBy,
};

/** The move to SDK v2 with its manifests: a project that builds, and speaks the old protocol. */
export const SDK_MOVE_STAGES = [
  ...SDK_PHASE,
  [extApps],
  ...PROJECT_PHASE,
  ...inStages<Settings>([nodeTypes, typeRepairs]),
];

/** The move to SDK v2 alone, and the report of what that move can break. */
export const SDK_ONLY_STAGES = [
  ...SDK_PHASE,
  [oauthServer, unknownTools, expectedAnswers],
  [extApps],
  [helpers],
  [resultTypes],
];
