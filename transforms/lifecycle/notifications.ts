// A 2026-07-28 client hears of changes through `subscriptions/listen`, and of logs only within a request.
import { groupBy } from '../../src/engine/collections.js';
import type { ts } from '../../src/engine/syntax/compiler.js';
import { fileOf } from '../../src/engine/syntax/nodes.js';
import { manual, review, type Observation } from '../../src/engine/transform.js';
import { isServedByEarlierHelpers } from '../../src/mcp/helper-earlier.js';
import { LOG, untracedNotificationsOf } from '../../src/mcp/notifications/sends.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { plansByGroupOf, type ServerPlan } from '../../src/mcp/server-plan.js';
import type { Migration } from '../../src/mcp/settings.js';
import { migrateLogs } from './notifications-logs.js';
import { MESSAGES } from './notifications-messages.js';
import { migrateSubscriptions } from './notifications-stdio.js';

/** One finding of each kind for a file. */
function reportRawNotifications(program: Program, near: ts.Node): Observation[] {
  const raw = untracedNotificationsOf(program).filter(({ node, isRaw }) => isRaw && program.inGroupOf(near, node));
  return [...groupBy(raw, ({ node, method }) => `${fileOf(node)} ${method === LOG}`).values()].map(([first]) =>
    first!.method === LOG ? review(first!.node, MESSAGES['raw-log']()) : manual(first!.node, MESSAGES['raw-change']()),
  );
}

function migrate(program: Program, plans: readonly ServerPlan[]): Observation[] {
  const near = plans[0]!.entry.call;
  const onStdio = plans.filter(({ entry }) => !entry.isHttp);
  const hasEarlierChanges = isServedByEarlierHelpers(program, near, 'changes');
  return [
    ...(hasEarlierChanges || isServedByEarlierHelpers(program, near, 'logs') ? [] : migrateLogs(program, plans)),
    ...(hasEarlierChanges || onStdio.length === 0 ? [] : migrateSubscriptions(program, onStdio)),
    ...reportRawNotifications(program, near),
  ];
}

export const notifications: Migration = {
  id: 'notifications',
  after: ['http-sessions'],
  role: 'needed',
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    return plansByGroupOf(program).flatMap((plans) => migrate(program, plans));
  },
};
