// The wrapper that does a server's part of the handshake for a 2026-07-28 client.
import { isAsync } from '../../src/analysis/downlevel.js';
import { unique } from '../../src/engine/collections.js';
import type { Message } from '../../src/engine/messages.js';
import type { ts } from '../../src/engine/syntax/compiler.js';
import { returnedBy } from '../../src/engine/syntax/nodes.js';
import { replace, replaceRange } from '../../src/engine/syntax/rewrite.js';
import { quoted, styleAt } from '../../src/engine/syntax/style.js';
import { fixed, review, type Observation } from '../../src/engine/transform.js';
import { hookRegistrationsOf } from '../../src/mcp/catalogue.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import { hooksNear } from '../../src/mcp/hooks.js';
import type { Program } from '../../src/mcp/program.js';
import { handlesRootsChanged, keptRootsNear } from '../../src/mcp/roots.js';
import { methodHandlersOf } from '../../src/mcp/sdk/registrations.js';
import type { ServerPlan } from '../../src/mcp/server-plan.js';
import { addWrapper } from '../../src/mcp/serving-site.js';
import { helperCallsFor, type Entry } from '../../src/mcp/serving.js';
import { removeWrapper } from '../../src/mcp/wrapper-removal.js';
import { handshakeUsesNear } from './facts/handshake-uses.js';
import { unawaitedStepOf } from './facts/roots.js';
import { MESSAGES, SETTLE_MS } from './handshake-messages.js';

/** Each does all that those before it do. */
const WRAPPERS = ['rememberClient', 'withInitializedSync', 'withInitialized', 'withKeptRoots'] as const;

type Wrapper = (typeof WRAPPERS)[number];

export const hasWrapper = (program: Program, entry: Entry, name: Wrapper): boolean =>
  WRAPPERS.slice(WRAPPERS.indexOf(name)).some((each) => helperCallsFor(program, entry, each).length > 0);

function ownMethodsOf(program: Program, { call }: Entry): string[] {
  const methods = methodHandlersOf(program)
    .filter((found) => found.name === 'setRequestHandler' && found.call.arguments.length > 2)
    .filter((found) => !program.inTest(found.call) && program.inGroupOf(call, found.call));
  return unique(methods.flatMap(({ method }) => (method ? quoted(styleAt(call), method) : [])));
}

function optionsOf(name: Wrapper, methods: readonly string[], settles: boolean): string {
  const list = methods.length > 0 ? `[${methods.join(', ')}]` : '';
  if (name !== 'withKeptRoots') return list && `, ${list}`;
  const members = [list && `ownMethods: ${list}`, settles && `settleMs: ${SETTLE_MS}`].filter(Boolean).join(', ');
  return members && `, { ${members} }`;
}

/** Adds a wrapper, or puts it in the place of a lesser one that an earlier run wrote. */
export function wrapWith(
  program: Program,
  plan: ServerPlan,
  name: Wrapper,
  message: Message,
  settles = false,
): Observation[] {
  const { entry } = plan;
  if (hasWrapper(program, entry, name)) return [];
  const helper = requestHelper(program.project, entry.call, name);
  const options = optionsOf(name, ownMethodsOf(program, entry), settles);
  const [lesser] = WRAPPERS.flatMap((each) => helperCallsFor(program, entry, each));
  if (!lesser) return [{ ...fixed(entry.call, message, []), ...addWrapper(program, plan, helper, options) }];
  const local = requestHelper(program.project, lesser, name);
  const rest = replaceRange(lesser, lesser.arguments[0]!.end, lesser.end, `${options})`);
  return [fixed(lesser, message, [local, replace(lesser.expression, local.local), rest])];
}

/** Whether the only hook is `oninitialized`, and it gives back no promise to wait for. */
function hasOnlySyncHooks(program: Program, near: ts.Node): boolean {
  const endsAtOnce = (fn: ts.Node): boolean => !isAsync(fn) && returnedBy(fn).length === 0;
  return hooksNear(program, near).every(
    ({ name, functions }) => name === 'oninitialized' && functions.length > 0 && functions.every(endsAtOnce),
  );
}

/** Adds the wrapper that runs the hooks for a new client, and asks for its roots if the server keeps them. */
export function runHooks(program: Program, plan: ServerPlan): Observation[] {
  const { call, isHttp } = plan.entry;
  const asks = keptRootsNear(program, call);
  const unawaited = unawaitedStepOf(program, asks);
  const runner = hasOnlySyncHooks(program, call) ? 'withInitializedSync' : 'withInitialized';
  const added =
    asks.length > 0
      ? wrapWith(program, plan, 'withKeptRoots', MESSAGES.roots('served'), unawaited !== undefined)
      : wrapWith(program, plan, runner, MESSAGES[isHttp ? 'per-request' : 'first-request']());
  const registration = hookRegistrationsOf(program).find((node) => program.inGroupOf(call, node));
  const isFixed = asks.length > 0 && !isHttp && !handlesRootsChanged(program, call);
  const reviews = [
    unawaited && review(unawaited, MESSAGES['roots-not-awaited'](unawaited)),
    isFixed ? review(asks[0]!, MESSAGES['fixed-roots']()) : undefined,
    registration && review(registration, MESSAGES['varying-list']()),
  ];
  // An empty fix keeps a finding if the stage takes another pass, when the wrapper is already there.
  return added.length > 0 ? [...added, ...reviews.flatMap((finding) => (finding ? { ...finding, fix: [] } : []))] : [];
}

/** Takes out the wrapper of an earlier run, once the hooks and the reads that it served are gone. */
export function removeUnneeded(program: Program, { entry }: ServerPlan): Observation[] {
  if (handshakeUsesNear(program, entry.call).length > 0) return [];
  return WRAPPERS.flatMap((name) =>
    helperCallsFor(program, entry, name).map((call) =>
      fixed(call, MESSAGES.unneeded(name), removeWrapper(program, call)),
    ),
  );
}
