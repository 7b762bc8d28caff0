// Over HTTP, the hooks of the handshake run for each request of a new client only where that makes no difference.
import { manual, review, type Observation } from '../../src/engine/transform.js';
import { isServedByEarlierHelpers } from '../../src/mcp/helper-earlier.js';
import { hooksNear } from '../../src/mcp/hooks.js';
import { processWideClientWriteNear } from '../../src/mcp/process-state.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { plansOf, type ServerPlan } from '../../src/mcp/server-plan.js';
import type { Migration } from '../../src/mcp/settings.js';
import { isTelemetryCall } from '../../src/mcp/telemetry-calls.js';
import { MESSAGES } from '../lifecycle/handshake-messages.js';
import { hasWrapper, runHooks } from '../lifecycle/handshake-serving.js';
import { hookRunsNear, hooksOnlyFeedTelemetry, setUpWithHooksAt } from './facts/hook-runs.js';

function migrate(program: Program, plan: ServerPlan): Observation[] {
  const { entry } = plan;
  const setUp = setUpWithHooksAt(program, entry);
  // `http-host` has ruled this out for a host that it migrated.
  const shared = processWideClientWriteNear(program, entry.call, setUp);
  if (shared) return [manual(shared, MESSAGES['kept-for-all'](shared))];
  const runs = hookRunsNear(program, entry.call, setUp);
  if (!runs) return [];
  const { node, name } = runs.hook;
  const isRun = hasWrapper(program, entry, 'withInitializedSync');
  if (
    'effect' in runs &&
    !isRun &&
    isTelemetryCall(program, runs.effect) &&
    hooksOnlyFeedTelemetry(program, hooksNear(program, entry.call))
  )
    return [review(node, MESSAGES['only-logs'](name, true))];
  if ('effect' in runs) return [manual(node, MESSAGES['hook-effect'](name, runs.effect, isRun))];
  if (runs.kind === 'repeatable') return runHooks(program, plan);
  return isRun ? [] : [review(node, MESSAGES['only-logs'](name))];
}

export const httpHooks: Migration = {
  id: 'handshake',
  step: 'http-hooks',
  after: ['http-sessions'],
  role: 'needed',
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    return plansOf(program)
      .filter(({ entry: { call, isHttp } }) => isHttp && hooksNear(program, call).length > 0)
      .filter(({ entry }) => !isServedByEarlierHelpers(program, entry.call, 'handshake'))
      .flatMap((plan) => migrate(program, plan));
  },
};
