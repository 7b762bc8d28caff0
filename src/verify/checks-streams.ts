// Requests that stay open: a subscription, and a call that is cancelled.
import { setTimeout as sleep } from 'node:timers/promises';
import { isRecord, valueAt } from '../engine/manifest.js';
import { requestOf, type Call } from './calls-file.js';
import type { Json } from './json.js';
import { failed, orPassed, passed, skipped, warning, type Remark } from './results.js';
import { labelOf } from './subjects.js';
import { ENVELOPE, META, ask, isResponse, replyOf, type Server, type Wire } from './wire.js';

const ACKNOWLEDGED = 'notifications/subscriptions/acknowledged';

/** How long a cancelled call is watched for more messages. */
const WATCH_MS = 2000;

async function stillServes(wire: Wire, method: string, after: string): Promise<Remark[]> {
  const { result, summary } = await ask(wire, { method });
  return result ? [] : [failed(`After ${after}, \`${method}\` got ${summary}.`)];
}

export async function checkSubscription(server: Server, method: string, capabilities: Json): Promise<Remark[]> {
  const changing = ['tools', 'prompts', 'resources'].filter((list) => valueAt(capabilities, list, 'listChanged'));
  const wanted = (changing.length > 0 ? changing : ['tools']).map((list) => `${list}ListChanged`);
  const wire = await server.wire();
  await ask(wire, { method: 'server/discover' });
  const notifications = Object.fromEntries(wanted.map((key) => [key, true]));
  const exchange = wire.open({ method: 'subscriptions/listen', params: { notifications } });
  const isItsOwn = (message: Json): boolean => valueAt(message, 'params', '_meta', META.subscription) === exchange.id;
  const first = await exchange.first(
    (message) => isResponse(message) || isItsOwn(message) || message['method'] === ACKNOWLEDGED,
    wire.timeoutMs,
  );
  const { error, summary } = replyOf(exchange, first, wire.timeoutMs);
  exchange.cancel();

  const announcesChanges = changing.length > 0 || valueAt(capabilities, 'resources', 'subscribe');
  if (!announcesChanges && error) return [skipped('The server declares no list that changes.')];
  if (!first || isResponse(first)) return [failed(`\`subscriptions/listen\` got ${summary}, and no acknowledgement.`)];
  if (first['method'] !== ACKNOWLEDGED)
    return [failed(`\`${String(first['method'])}\` came before the acknowledgement.`)];
  if (!isItsOwn(first)) return [failed("The acknowledgement does not carry the subscription's id.")];
  const agreed = valueAt(first, 'params', 'notifications');
  if (!isRecord(agreed) || Object.keys(agreed).some((key) => agreed[key] === true && !wanted.includes(key)))
    return [failed('The acknowledgement has no filter, or one with more than was asked for.')];
  const dropped = changing.filter((list) => !agreed[`${list}ListChanged`]);
  return orPassed(
    [
      ...dropped.map((list) => warning(`The server declares \`${list}.listChanged\`, but does not agree to send it.`)),
      ...(await stillServes(wire, method, 'a subscription was closed')),
    ],
    'A subscription is acknowledged, and can be closed.',
  );
}

async function cancel(server: Server, method: string, call: Call): Promise<Remark[]> {
  const label = labelOf(call);
  const wire = await server.wire();
  // The server's start-up does not count as the call's time.
  await ask(wire, { method });
  const { method: called, params } = requestOf(call);
  const progressToken = 'mcp-migrate-cancelled';
  const exchange = wire.open({ method: called, params: { ...params, _meta: { ...ENVELOPE, progressToken } } });
  const early = await exchange.first(isResponse, call.cancelAfterMs ?? 0);
  if (exchange.ending !== undefined && !early) return [failed(`While ${label}, ${exchange.ending}.`)];
  const tooQuick = [warning(`Nothing was cancelled: ${label} had its answer first. Lower \`cancelAfterMs\`.`)];
  if (early) return tooQuick;
  exchange.cancel();

  // What comes before the answer to the next request may have crossed the cancellation on its way.
  await ask(wire, { method });
  if (!server.isHttp && exchange.messages.some(isResponse)) return tooQuick;
  const crossed = exchange.messages.length;
  await sleep(WATCH_MS);
  const late = exchange.messages
    .slice(crossed)
    .find((message) => isResponse(message) || valueAt(message, 'params', 'progressToken') === progressToken);
  const problems = [
    ...(late
      ? [failed(`After ${label} was cancelled, the server still sent its ${isResponse(late) ? 'answer' : 'progress'}.`)]
      : []),
    ...(await stillServes(wire, method, `${label} was cancelled`)),
  ];
  return problems.length > 0 ? problems : [passed(`After ${label} is cancelled, the server goes on serving.`)];
}

export async function checkCancellation(server: Server, method: string, calls: readonly Call[]): Promise<Remark[]> {
  const remarks: Remark[] = [];
  for (const call of calls) if (call.cancelAfterMs !== undefined) remarks.push(...(await cancel(server, method, call)));
  return remarks.length > 0 ? remarks : [skipped('No listed call has `cancelAfterMs`.')];
}
