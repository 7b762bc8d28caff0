import { AsyncLocalStorage } from 'node:async_hooks';
import {
  ProtocolError,
  ProtocolErrorCode,
  inputRequired,
  isInputRequiredResult,
  isSpecType,
  type McpServer,
  type ServerContext,
  type SpecTypes,
} from '@modelcontextprotocol/server';
import { capabilitiesOf } from './answers.js';
import { clientStateOf, type ClientState } from './client.js';
import { runInitialized, waitForHook, withInitialized } from './initialize.js';
import { lowLevel } from './low-level.js';

export type Roots = SpecTypes['ListRootsResult'];

export interface RootsState extends ClientState {
  onRootsChanged?: () => unknown;
  listRoots?: () => Promise<Roots>;
}

export function rootsStateOf(server: object): RootsState {
  return clientStateOf(server);
}

/** `listRoots`. A 2026-07-28 client cannot be asked here, so this gives the roots that `withKeptRoots` got from it. */
export function keptRoots(
  server: { listRoots(...given: typeof inputs): Promise<Roots> },
  ...inputs: Parameters<McpServer['server']['listRoots']>
): Promise<Roots> {
  return rootsStateOf(server).listRoots?.() ?? server.listRoots(...inputs);
}

/** Runs `handler` when an older client says that its roots have changed, or a newer one's call has other roots. */
export function onRootsChanged(
  server: McpServer['server'],
  handler: (notification: SpecTypes['RootsListChangedNotification']) => void | Promise<void>,
): void {
  const method = 'notifications/roots/list_changed';
  rootsStateOf(server).onRootsChanged = () => handler({ method });
  server.setNotificationHandler(method, handler);
}

/** Calls with the same key run side by side. One with another key waits for them to end, and then for its `change`. */
export function takeTurns(): <R>(key: string, change: () => Promise<void>, call: () => Promise<R>) => Promise<R> {
  let latest: string | undefined;
  let ready = Promise.resolve();
  let idle: Promise<unknown> = ready;
  return (key, change, call) => {
    ready = key === latest ? ready.catch(change) : idle.then(change);
    latest = key;
    const result = ready.then(call);
    // The results are dropped, or each would keep all before it.
    idle = Promise.allSettled([idle, result]).then(() => true);
    return result;
  };
}

/**
 * A 2026-07-28 client does not say when its roots change, so this asks in each round of each call, and has the server's
 * hooks apply the answer first. `settleMs` is for a hook that does not await that. It can go once no roots are kept.
 */
export function withKeptRoots<T extends McpServer | McpServer['server']>(
  server: T,
  { ownMethods = [], settleMs = 0 }: { ownMethods?: string[]; settleMs?: number } = {},
): T {
  const protocol = lowLevel(server);
  const state = rootsStateOf(protocol);
  const inList = new AsyncLocalStorage<boolean>();
  let hook: Promise<unknown> | undefined;
  let current: Roots | undefined;
  /** Set until the first roots come, if the first request declared any. */
  let giveFirst: ((roots: Roots) => void) | undefined;

  withInitialized(protocol, ownMethods, () => {
    const declaresRoots = state.latest && capabilitiesOf(state.latest).roots;
    const first =
      declaresRoots &&
      new Promise<Roots>((resolve) => {
        giveFirst = resolve;
      });
    // A request goes on when the hook has ended, or waits for roots.
    return new Promise((proceed) => {
      state.listRoots = async () => {
        const roots = inList.getStore() ? undefined : (current ?? first);
        if (!roots) throw new ProtocolError(ProtocolErrorCode.MethodNotFound, 'Method not found');
        proceed(true);
        return roots;
      };
      hook = runInitialized(protocol).then(proceed);
    });
  });
  // A list cannot ask, and must not wait for a call that comes only after it.
  for (const method of ['tools/list', 'prompts/list'])
    protocol.use(method, (request, context, next) => inList.run(true, next, request, context));

  let applied: string | undefined;
  const apply = async (roots: Roots | undefined, key: string, context: ServerContext): Promise<void> => {
    if (key === applied || !(roots ?? current ?? giveFirst)) return;
    if (!roots || !(giveFirst ?? state.onRootsChanged))
      throw new ProtocolError(ProtocolErrorCode.InvalidRequest, 'Declare the same roots in each request');
    current = roots;
    applied = undefined;
    state.latest = context;
    giveFirst?.(roots);
    await (giveFirst ? waitForHook(hook) : state.onRootsChanged?.());
    if (settleMs) await new Promise((resolve) => setTimeout(resolve, settleMs));
    giveFirst = undefined;
    applied = key;
  };

  const question = { 'kept-roots': inputRequired.listRoots() };
  const inTurn = takeTurns();
  for (const method of ['tools/call', 'prompts/get', 'resources/read'])
    protocol.use(method, async (request, context, next) => {
      const { envelope, inputResponses, requestState } = context.mcpReq;
      if (!envelope) return next(request, context);
      const [isDeclared, answer] = [capabilitiesOf(context).roots, inputResponses?.['kept-roots']];
      const roots = isDeclared && isSpecType.ListRootsResult(answer) ? answer : undefined;
      const carried: string | undefined = requestState();
      if (isDeclared && !roots)
        return inputRequired({ inputRequests: question, ...(carried && { requestState: carried }) });
      const key = JSON.stringify(roots?.roots ?? false);
      const result = await inTurn(
        key,
        () => apply(roots, key, context),
        () => next(request, context),
      );
      return roots && isInputRequiredResult(result)
        ? { ...result, inputRequests: { ...result.inputRequests, ...question } }
        : result;
    });
  return server;
}
