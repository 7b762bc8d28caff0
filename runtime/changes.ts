import {
  InMemoryServerEventBus,
  type CreateMcpHandlerOptions,
  type McpHttpHandler,
  type McpServerFactory,
  type ServerEvent,
  type ServerEventBus,
} from '@modelcontextprotocol/server';
import { callerOf } from './caller.js';

/** Carries changes to the `subscriptions/listen` streams of this process. With several instances, put a shared bus here. */
export const changeBus: ServerEventBus = new InMemoryServerEventBus();

export interface CallerHandlerOptions extends CreateMcpHandlerOptions {
  bus: ServerEventBus;
  /** The headers that tell callers apart, beside `Authorization` and `Cookie`. */
  callerHeaders?: string[];
  /** `createMcpHandler`, or a function like it. */
  create: (factory: McpServerFactory, options: CreateMcpHandlerOptions) => Pick<McpHttpHandler, 'fetch'>;
}

/** What one caller publishes here, only that caller hears. A shared bus has to carry the event's `caller`. */
export function busOfCaller(bus: ServerEventBus, caller: string): ServerEventBus {
  return {
    publish(event) {
      const addressed: ServerEvent & { caller: string } = { ...event, caller };
      bus.publish(addressed);
    },
    subscribe: (listener) =>
      bus.subscribe((event) => {
        if (!('caller' in event) || event.caller === caller) listener(event);
      }),
  };
}

/** The SDK's default for `maxSubscriptions`. It counts for one handler, and here each request has its own. */
export const MAX_LISTENS = 1024;

export const CALLER_BUSES: WeakMap<object, ServerEventBus> = new WeakMap<object, ServerEventBus>();

/** The bus of the caller that a server, or a web request, is of. A session has none: its server tells it. */
export function changesOf(source: object | undefined): ServerEventBus | undefined {
  return source && CALLER_BUSES.get(source);
}

/** `createMcpHandler`, with a view of the bus for each caller. It can go if all callers may hear of each other's changes. */
export function createCallerHandler(
  factory: McpServerFactory,
  { callerHeaders, create, ...options }: CallerHandlerOptions,
): Pick<McpHttpHandler, 'fetch'> {
  const listens = new Set<unknown>();
  const counted: ServerEventBus = {
    publish: options.bus.publish.bind(options.bus),
    subscribe(listener) {
      const stop = options.bus.subscribe(listener);
      listens.add(listener);
      return () => {
        listens.delete(listener);
        stop();
      };
    },
  };
  return {
    fetch(request, extra) {
      const maxSubscriptions = Math.max(0, (options.maxSubscriptions ?? MAX_LISTENS) - listens.size);
      const bus = busOfCaller(counted, callerOf({ req: request, ...extra }, callerHeaders));
      const build: McpServerFactory = async (context) => {
        const server = await factory(context);
        for (const source of [request, server, 'setRequestHandler' in server ? server : server.server])
          CALLER_BUSES.set(source, bus);
        return server;
      };
      // The SDK would warn of plain JSON for each request.
      return create(build, { logger: {}, ...options, bus, maxSubscriptions }).fetch(request, extra);
    },
  };
}
