// An HTTP transport of the SDK speaks only the old protocol.
import { ts } from 'ts-morph';
import { programOf } from '../../src/analysis/program.js';
import { isHttpTransport } from '../../src/analysis/sdk/serving.js';
import { fileOf } from '../../src/engine/syntax/nodes.js';
import { manual, review } from '../../src/engine/transform.js';
import type { Migration } from '../settings.js';

const ORIGIN_CHECK =
  'On localhost, this app now refuses browsers from other origins. List those that need it in `allowedOrigins`.';
const OLD_PROTOCOL =
  'This HTTP endpoint serves only clients from before 2026-07-28. To serve new ones too, route them to `createMcpHandler`, behind the same guards.';

export const httpHost: Migration = {
  id: 'http-host',
  run(project) {
    const program = programOf(project);
    const transports = program.invocations.filter(
      (call) => ts.isNewExpression(call) && program.withRole(call, 'transport').some(isHttpTransport),
    );
    const apps = program
      .callsOfFunction('createMcpExpressApp')
      .filter((call) => project.texts.get(fileOf(call)) !== project.original.get(fileOf(call)));
    return [
      ...transports.map((call) => manual(call, 'old-protocol', OLD_PROTOCOL)),
      ...apps.map((call) => review(call, 'origin-check', ORIGIN_CHECK)),
    ].filter(({ at }) => !program.inTest(at as ts.Node));
  },
};
