import {
  INVALID_PARAMS,
  METHOD_NOT_FOUND,
  MissingRequiredClientCapabilityError,
  ProtocolError,
  type CallToolRequest,
  type CallToolResult,
  type RegisteredTool,
  type Result,
  type ServerContext,
  type SpecTypes,
} from '@modelcontextprotocol/server';
import { declaresTasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import type { FlatContext } from './context.js';
import { awaitTask, describeTask, findTask, type TaskScope } from './task-serving.js';
import type { CreateTaskOptions, TaskStore } from './task-store.js';

/** The store, as the caller of one request sees it. */
export interface RequestTaskStore extends TaskStore {
  createTask(options: CreateTaskOptions): Promise<SpecTypes['Task']>;
  getTask(taskId: string): Promise<SpecTypes['Task']>;
}

export interface TaskExtra {
  signal: AbortSignal;
  sendRequest: ServerContext['mcpReq']['send'];
  sendNotification: ServerContext['mcpReq']['notify'];
  taskStore: RequestTaskStore;
  taskRequestedTtl?: number | undefined;
}

export type CreateTaskRequestHandlerExtra = FlatContext & TaskExtra;

export type TaskRequestHandlerExtra = CreateTaskRequestHandlerExtra & { taskId: string };

export type TaskInputs<Inputs extends unknown[], Context> = Inputs extends [...infer Leading, unknown]
  ? [...Leading, Context & TaskExtra]
  : [Context & TaskExtra];

export interface TaskCallbacks<Inputs extends unknown[], Context> {
  createTask(
    ...inputs: TaskInputs<Inputs, Context>
  ): { task: SpecTypes['Task'] } | Promise<{ task: SpecTypes['Task'] }>;
  /** As on SDK v1, the store answers for these two. */
  getTask?(...inputs: TaskInputs<Inputs, Context & { taskId: string }>): unknown;
  getTaskResult?(...inputs: TaskInputs<Inputs, Context & { taskId: string }>): unknown;
}

export function taskExtraOf({ mcpReq }: ServerContext, scope: TaskScope, outlastsCall: boolean): TaskExtra {
  const { server, store, owner, request } = scope;
  const tell: TaskExtra['sendNotification'] = async (notification) =>
    mcpReq.envelope
      ? undefined
      : server.notification(notification).catch(() => {
          // The work goes on when nobody listens any more.
        });
  const announce = async (taskId: string, change: Promise<void>): Promise<void> => {
    await change;
    await tell({ method: 'notifications/tasks/status', params: { ...(await store.getTask(taskId, owner)) } });
  };
  return {
    signal: outlastsCall ? new AbortController().signal : mcpReq.signal,
    sendRequest: outlastsCall ? server.request.bind(server) : mcpReq.send,
    sendNotification: outlastsCall ? tell : mcpReq.notify,
    taskRequestedTtl: request.params.task?.ttl,
    taskStore: {
      createTask: (options) => store.createTask(options, mcpReq.id, request, owner),
      getTask: (taskId) => findTask(scope, taskId),
      getTaskResult: (taskId) => store.getTaskResult(taskId, owner),
      listTasks: (cursor) => store.listTasks(cursor, owner),
      storeTaskResult: (taskId, status, result) =>
        announce(taskId, store.storeTaskResult(taskId, status, result, owner)),
      updateTaskStatus: (taskId, status, text) => announce(taskId, store.updateTaskStatus(taskId, status, text, owner)),
    },
  };
}

/** The handlers of SDK v1's `registerToolTask`, as the callback of a tool. Its server needs `tasksExtension`. */
export function runAsTask<Inputs extends unknown[]>(
  handlers: TaskCallbacks<Inputs, ServerContext>,
  taskSupport: 'required' | 'optional',
): (...inputs: Inputs) => Promise<CallToolResult>;
export function runAsTask<Inputs extends unknown[]>(
  handlers: TaskCallbacks<Inputs, FlatContext>,
  taskSupport: 'required' | 'optional',
  flatten: (context: ServerContext) => FlatContext,
): (...inputs: Inputs) => Promise<CallToolResult>;
export function runAsTask<Inputs extends unknown[]>(
  handlers: TaskCallbacks<Inputs, object>,
  taskSupport: 'required' | 'optional',
  flatten?: (context: ServerContext) => object,
): (...inputs: Inputs) => Promise<CallToolResult> {
  return async (...inputs) => {
    const context = [...inputs].pop() as ServerContext & { taskScope: TaskScope };
    const { taskScope: scope, mcpReq } = context;
    const wantsTask = mcpReq.envelope ? declaresTasksExtension(context) : scope.request.params.task !== undefined;
    if (!wantsTask && taskSupport === 'required') {
      const requiredCapabilities = { extensions: { 'io.modelcontextprotocol/tasks': {} } };
      throw new MissingRequiredClientCapabilityError({ requiredCapabilities }, 'This tool runs only as a task');
    }
    const getsTask = wantsTask && (scope.canPoll || !mcpReq.envelope);
    const extended = { ...(flatten?.(context) ?? context), ...taskExtraOf(context, scope, getsTask) };
    const given = [...inputs.slice(0, -1), extended] as TaskInputs<Inputs, object>;
    const { task } = await handlers.createTask(...given);
    if (!getsTask) return (await awaitTask(scope, task.taskId, mcpReq.signal)) as CallToolResult;
    // In either era, the type gets it past the check of the tool's output.
    return {
      content: [],
      resultType: 'task',
      ...(mcpReq.envelope ? await describeTask(scope, task.taskId) : { task }),
    };
  };
}

/** Tells older clients that a tool can run as a task. `registerTool` has no option for it. */
export const listAsTask = (tool: RegisteredTool, taskSupport: 'required' | 'optional'): RegisteredTool =>
  Object.assign(tool, { execution: { taskSupport } });

/** A handler of the tasks of 2025-11-25. It gets the parsed request, as on SDK v1, and only from older clients. */
export function legacyTaskRequest<Message>(
  method: string,
  schema: { parse(message: unknown): Message },
  handler: (request: Message, context: ServerContext) => unknown,
): (parameters: unknown, context: ServerContext) => Result {
  return (parameters, context) => {
    if (context.mcpReq.envelope) throw new ProtocolError(METHOD_NOT_FOUND, 'Method not found');
    return handler(schema.parse({ method, params: parameters }), context) as Result;
  };
}

/** A handler of `tools/call` that returns a task to a client that asks for one. SDK v2 takes a result only with `content`. */
export function withTaskResults(
  handler: (request: CallToolRequest, context: ServerContext) => object | Promise<object>,
): (request: CallToolRequest, context: ServerContext) => Promise<CallToolResult> {
  return async (request, context) => {
    const result = await handler(request, context);
    if (!request.params.task) return result as CallToolResult;
    if ('task' in result) return { content: [], ...result };
    throw new ProtocolError(INVALID_PARAMS, 'Invalid task creation result');
  };
}
