import type { McpServer } from '@modelcontextprotocol/server';
import type { WorkerContext } from './framework-worker.js';

/** Stands where `McpAgent` stood, with no Durable Object behind it: an instance serves one request. */
export abstract class StatelessAgent<Bindings = unknown, _State = unknown, Properties = Record<string, unknown>> {
  /** Lets the types of a Durable Object binding go on naming the class. */
  declare readonly __DURABLE_OBJECT_BRAND: never;
  /** Keeps the type parameters where `McpAgent` had them. Nothing is stored. */
  declare readonly __STATE?: _State;
  abstract server: McpServer | McpServer['server'] | Promise<McpServer | McpServer['server']>;
  props: Properties;
  protected ctx: WorkerContext;
  protected env: Bindings;

  constructor(context: WorkerContext, environment: Bindings) {
    this.ctx = context;
    this.env = environment;
    // A test may pass no context.
    this.props = { ...context }.props as Properties;
  }

  abstract init(): Promise<void>;
}
