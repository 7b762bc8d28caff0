// An HTTP transport of the SDK speaks only the old protocol.
import { ts } from 'ts-morph';
import { programOf } from '../../src/analysis/program.js';
import { isHttpTransport } from '../../src/analysis/sdk/serving.js';
import { manual } from '../../src/engine/transform.js';
import type { Migration } from '../settings.js';

const MESSAGE = 'This HTTP endpoint serves only clients from before 2026-07-28. To serve new ones too, route them to `createMcpHandler`, behind the same guards.';

export const httpHost: Migration = {
  id: 'http-host',
  run(project) {
    const program = programOf(project);
    return program.invocations
      .filter((call) => ts.isNewExpression(call) && !program.inTest(call) && program.withRole(call, 'transport').some(isHttpTransport))
      .map((call) => manual(call, 'old-protocol', MESSAGE));
  },
};
