import type { Stage } from '../src/engine/transform.js';
import { dependencies } from './project/dependencies.js';
import { engines } from './project/engines.js';
import { helpers } from './project/helpers.js';
import { leftAlone } from './project/left-alone.js';
import { libCheck } from './project/lib-check.js';
import { otherServers } from './project/other-servers.js';
import { packageName } from './project/package-name.js';
import { cacheHints } from './protocol/cache-hints.js';
import { cors } from './protocol/cors.js';
import { handshakeHandlers } from './protocol/handshake-handlers.js';
import { handshake } from './protocol/handshake.js';
import { httpHost } from './protocol/http-host.js';
import { httpSessions } from './protocol/http-sessions.js';
import { legacy } from './protocol/legacy.js';
import { noSdk } from './protocol/no-sdk.js';
import { notifications } from './protocol/notifications.js';
import { questions } from './protocol/questions.js';
import { serveStdio } from './protocol/serve-stdio.js';
import { serverFactory } from './protocol/server-factory.js';
import { sessionState } from './protocol/session-state.js';
import { sharedServer } from './protocol/shared-server.js';
import { sseHost } from './protocol/sse-host.js';
import { toolOrder } from './protocol/tool-order.js';
import { advice } from './reports/advice.js';
import { browserEntry } from './reports/browser-entry.js';
import { oauthClient } from './reports/oauth-client.js';
import { oauthServer } from './reports/oauth-server.js';
import { ownTransport } from './reports/own-transport.js';
import { resumption } from './reports/resumption.js';
import { sdkInternals } from './reports/sdk-internals.js';
import { varyingLists } from './reports/varying-lists.js';
import { auth } from './sdk-v2/auth.js';
import { client } from './sdk-v2/client.js';
import { context } from './sdk-v2/context.js';
import { errors } from './sdk-v2/errors.js';
import { frameworks } from './sdk-v2/frameworks.js';
import { genai } from './sdk-v2/genai.js';
import { imports } from './sdk-v2/imports.js';
import { mocks } from './sdk-v2/mocks.js';
import { privateMembers } from './sdk-v2/private-members.js';
import { registration } from './sdk-v2/registration.js';
import { requestHandlers } from './sdk-v2/request-handlers.js';
import { schemas } from './sdk-v2/schemas.js';
import { serverInfo } from './sdk-v2/server-info.js';
import { tasks } from './sdk-v2/tasks.js';
import { telemetry } from './sdk-v2/telemetry.js';
import { capturedSchemas } from './sdk-v2/test-doubles-schemas.js';
import { testDoubles } from './sdk-v2/test-doubles.js';
import { v1Only } from './sdk-v2/v1-only.js';
import type { Settings } from './settings.js';

/** Each stage sees what the ones before it wrote. Imports move last of the SDK's changes, as they say what is v1. */
const SDK_STAGES: readonly Stage<Settings>[] = [
  [tasks],
  [leftAlone, otherServers, v1Only, context, testDoubles],
  [registration, requestHandlers, errors, serverInfo, privateMembers],
  [schemas, capturedSchemas, client],
  [frameworks, telemetry, genai],
  [imports, mocks],
];

/** The move to SDK v2 alone, and the report of what that move can break. */
export const SDK_ONLY_STAGES: readonly Stage<Settings>[] = [...SDK_STAGES, [oauthServer], [helpers]];

const PROJECT_STAGES: readonly Stage<Settings>[] = [
  [helpers],
  [packageName],
  [dependencies],
  [engines, libCheck, browserEntry],
];

/** The move to SDK v2 with its manifests: a project that builds, and speaks the old protocol. */
export const SDK_MOVE_STAGES: readonly Stage<Settings>[] = [...SDK_STAGES, ...PROJECT_STAGES];

export const STAGES: readonly Stage<Settings>[] = [
  ...SDK_STAGES,
  [handshakeHandlers],
  [auth, serverFactory],
  [serveStdio],
  [sessionState, sharedServer, varyingLists],
  [httpSessions],
  [httpHost, sseHost, cors],
  [questions],
  [cacheHints, toolOrder],
  [handshake],
  [notifications],
  [sdkInternals, ownTransport, oauthClient, oauthServer, resumption, advice],
  [legacy],
  [noSdk],
  ...PROJECT_STAGES,
];
