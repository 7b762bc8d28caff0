// Keeps Sentry and Agnost watching a server that moves to SDK v2.
import { packageNameOf } from '../../src/engine/manifest.js';
import semver from 'semver';
import { releaseOf } from '../../src/mcp/sdk/framework-releases.js';
import { AGNOST, CHECKED_AGNOST, SENTRY, isSentryWrapper, isTelemetry } from '../../src/mcp/sdk/telemetry.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { isHost } from '../../src/mcp/sdk/frameworks.js';
import { isHttpTransport } from '../../src/mcp/serving.js';
import { defineMessages } from '../../src/engine/messages.js';
import { fileOf } from '../../src/engine/syntax/nodes.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { wrapInCall } from '../../src/engine/syntax/rewrite.js';
import { fixed, review, type Observation } from '../../src/engine/transform.js';
import { hold } from '../../src/mcp/hold.js';
import type { Migration } from '../../src/mcp/settings.js';
import { raisedSentry } from './telemetry-sentry.js';

const HELPER = 'withCallerInfo';

const recordsNothing = (name: string): string =>
  `Before ${SENTRY.firstForV2}, \`${name}\` records nothing for an SDK v2 server, and gives no warning.`;

const MESSAGES = defineMessages({
  raised: (name: string) => `${recordsNothing(name)} Sentry's packages are now at ${SENTRY.firstForNewEra}.`,
  release: (name: string) =>
    `${recordsNothing(name)} Upgrade Sentry's packages to ${SENTRY.firstForNewEra} or later, then run \`mcp-migrate\` again.`,
  'unnamed-clients': (name: string) =>
    `This version of \`${name}\` traces new clients without their name and protocol version. Upgrade to ${SENTRY.firstForNewEra} or later to get both.`,
  'agnost-release': `\`${AGNOST}\` uses the SDK's private members, and only ${CHECKED_AGNOST} is known to work with SDK v2. Install that version, or check yours and put \`// mcp-migrate-ignore telemetry\` above this call.`,
  caller: `\`${HELPER}\` lets \`${AGNOST}\` keep telling users apart. Its events may lack the URL and the headers that it used to read from the HTTP transport.`,
});

function inSentry({ project }: Program, call: ts.CallExpression, name: string): Observation[] {
  const { firstForV2, firstForNewEra } = SENTRY;
  const oldest = semver.minVersion(releaseOf(project, fileOf(call), name))!;
  if (oldest.compare(firstForNewEra) >= 0) return [];
  if (oldest.compare(firstForV2) >= 0) return [review(call, MESSAGES['unnamed-clients'](name))];
  const fix = raisedSentry(project, fileOf(call), name);
  return fix ? [fixed(call, MESSAGES.raised(name), fix)] : [hold(project, call, MESSAGES.release(name))];
}

function servesHttp(program: Program, near: ts.Node): boolean {
  const { graph, invocations } = program;
  return (
    graph.groupOf(fileOf(near)).some((file) => graph.modulesNamedBy(file).some(isHost)) ||
    invocations.some(
      (made) =>
        ts.isNewExpression(made) &&
        program.withRole(made, 'transport').some(isHttpTransport) &&
        program.inGroupOf(near, made),
    )
  );
}

function inAgnost(program: Program, call: ts.CallExpression): Observation[] {
  const { project } = program;
  const [server] = call.arguments;
  if (!semver.subset(releaseOf(project, fileOf(call), AGNOST), CHECKED_AGNOST))
    return [hold(project, call, MESSAGES['agnost-release']())];
  const isDone = server && ts.isCallExpression(server) && program.sdkNameOf(server.expression) === HELPER;
  if (!server || isDone || !servesHttp(program, call)) return [];
  const helper = requestHelper(project, call, HELPER);
  return [review(call, MESSAGES.caller(), [helper, ...wrapInCall(server, helper.local)])];
}

export const telemetry: Migration = {
  id: 'telemetry',
  after: ['schemas'],
  role: 'needed',
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    return program.invocations.filter(ts.isCallExpression).flatMap((call) => {
      const callee = program.flow.valuesOf(call.expression).find(isTelemetry);
      if (!callee || program.inTest(call) || !program.graph.usesV1(fileOf(call))) return [];
      return isSentryWrapper(callee) ? inSentry(program, call, packageNameOf(callee.module!)) : inAgnost(program, call);
    });
  },
};
