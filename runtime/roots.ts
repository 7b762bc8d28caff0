import { AsyncLocalStorage } from 'node:async_hooks';
import {
  ProtocolError,
  ProtocolErrorCode,
  type ListRootsResult,
  type McpServer,
  type RootsListChangedNotification,
  type Server,
} from '@modelcontextprotocol/server';
import { capabilitiesOf } from './answers.js';
import { startHook, waitFor, withHandshake, type HandshakeOptions } from './handshake.js';
import { hooksOf } from './hooks.js';
import { CALL_METHODS, intercept, speaksNewEra } from './intercept.js';
import { lowLevel } from './low-level.js';

/** Has `withRoots` run this handler too, when a 2026-07-28 client's roots are not what they were. */
export function alsoOnNewRoots<Reply>(
  handler: (notification: RootsListChangedNotification) => Reply,
  server: Server,
): typeof handler {
  hooksOf(server).rootsChanged = handler;
  return handler;
}

export interface RootsOptions extends HandshakeOptions {
  /** How long a call waits after new roots, for a hook that does not await its `listRoots`. */
  settleMs?: number;
}

/**
 * `withHandshake`, for a server that keeps its client's roots. A 2026-07-28 client does not say when they change, so it
 * is asked before each call, and `listRoots` gives the last answer. `server` comes from `withQuestions`.
 */
export function withRoots<Instance extends McpServer | Server>(server: Instance, options: RootsOptions = {}): Instance {
  const [protocol, hooks] = [lowLevel(withHandshake(server, options)), hooksOf(server)];
  const ask = protocol.listRoots.bind(protocol);
  const waiting: ((roots: ListRootsResult) => void)[] = [];
  let stall = (): void => {};
  hooks.stalled = new Promise((resolve) => (stall = resolve));
  let known: ListRootsResult | undefined;
  let applying: Promise<unknown> | undefined;
  // A list cannot ask, and must not wait for a call that comes only after it.
  const inList = new AsyncLocalStorage<boolean>();
  for (const method of ['tools/list', 'prompts/list'] as const)
    protocol.use(method, (request, ctx, next) => inList.run(true, next, request, ctx));

  intercept(protocol, 'listRoots', async (_args, own) => {
    if (!speaksNewEra(protocol)) return own();
    if (known) return known;
    if (inList.getStore() || !protocol.getClientCapabilities()?.roots)
      throw new ProtocolError(ProtocolErrorCode.MethodNotFound, 'Method not found');
    stall();
    return new Promise((resolve) => waiting.push(resolve));
  });
  const apply = async (roots: ListRootsResult, isChange: boolean): Promise<void> => {
    known = roots;
    for (const resolve of waiting.splice(0)) resolve(roots);
    const { rootsChanged, work } = hooks;
    const notification = { method: 'notifications/roots/list_changed' } as const;
    await waitFor(isChange ? startHook(protocol, () => rootsChanged?.(notification)) : work);
    if (options.settleMs) await new Promise((resolve) => setTimeout(resolve, options.settleMs));
  };

  for (const method of CALL_METHODS) {
    protocol.use(method, async (request, ctx, next) => {
      if (!speaksNewEra(protocol) || !capabilitiesOf(ctx).roots) return next(request, ctx);
      const hadNone = !hooks.capabilities?.roots;
      if (hadNone && !hooks.rootsChanged)
        throw new ProtocolError(ProtocolErrorCode.InvalidRequest, 'Declare `roots` from the first request on');
      // With no answer the call fails, for it would run with folders that the roots may rule out.
      const roots = await ask();
      if (JSON.stringify(roots.roots) !== JSON.stringify(known?.roots))
        applying = apply(roots, Boolean(known ?? hadNone));
      await applying;
      return next(request, ctx);
    });
  }
  return server;
}
