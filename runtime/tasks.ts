import {
  MissingRequiredClientCapabilityError,
  type CallToolResult,
  type RegisteredTool,
  type Result,
  type ServerContext,
  type Task,
} from '@modelcontextprotocol/server';
import { declaresTasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import type { FlatContext } from './context.js';
import { speaksNewEra } from './intercept.js';
import { detailsOf, type TaskCall } from './task-serving.js';
import { addTask, changeTask, resultOfTask, storedTask, whenFinished, type TaskSettings } from './task-store.js';

export interface RequestTaskStore {
  createTask(settings: TaskSettings): Promise<Task>;
  getTask(taskId: string): Promise<Task>;
  getTaskResult(taskId: string): Promise<Result>;
  storeTaskResult(taskId: string, status: 'completed' | 'failed', result: Result): Promise<void>;
  updateTaskStatus(taskId: string, status: Task['status'], statusMessage?: string): Promise<void>;
}

export interface TaskContext {
  signal: AbortSignal;
  sendRequest: ServerContext['mcpReq']['send'];
  sendNotification: ServerContext['mcpReq']['notify'];
  taskStore: RequestTaskStore;
  taskRequestedTtl?: number | undefined;
}

export type TaskArguments<Args extends unknown[], Context> = Args extends [...infer Leading, unknown]
  ? [...Leading, Context & TaskContext]
  : [Context & TaskContext];

export interface TaskHandlers<Args extends unknown[], Context> {
  createTask(...args: TaskArguments<Args, Context>): { task: Task } | Promise<{ task: Task }>;
  /** As on SDK v1, the store answers for these two. */
  getTask?(...args: TaskArguments<Args, Context & { taskId: string }>): unknown;
  getTaskResult?(...args: TaskArguments<Args, Context & { taskId: string }>): unknown;
}

export function taskContextOf(
  { mcpReq }: ServerContext,
  { server, principal, wish }: TaskCall,
  outlastsCall: boolean,
): TaskContext {
  // The work goes on when nobody listens any more.
  const tell: TaskContext['sendNotification'] = async (notification) =>
    speaksNewEra(server) ? undefined : server.notification(notification).catch(() => {});
  const taskStore: RequestTaskStore = {
    async createTask(settings) {
      const stored = addTask(settings, principal);
      stored.watchers.add(() => void tell({ method: 'notifications/tasks/status', params: { ...stored.task } }));
      return stored.task;
    },
    getTask: async (taskId) => storedTask(taskId, principal).task,
    getTaskResult: async (taskId) => resultOfTask(storedTask(taskId, principal)),
    storeTaskResult: async (taskId, status, result) => changeTask(storedTask(taskId, principal), status, '', result),
    updateTaskStatus: async (taskId, status, message) => changeTask(storedTask(taskId, principal), status, message),
  };
  return {
    signal: outlastsCall ? new AbortController().signal : mcpReq.signal,
    sendRequest: outlastsCall ? server.request.bind(server) : mcpReq.send,
    sendNotification: outlastsCall ? tell : mcpReq.notify,
    taskStore,
    taskRequestedTtl: wish?.ttl,
  };
}

/** The handlers of SDK v1's `registerToolTask`, as the callback of a tool. Its server needs a `LocalTaskStore`. */
export function asTask<Args extends unknown[]>(
  handlers: TaskHandlers<Args, ServerContext>,
  taskSupport: 'required' | 'optional',
): (...args: Args) => Promise<CallToolResult>;
export function asTask<Args extends unknown[]>(
  handlers: TaskHandlers<Args, FlatContext>,
  taskSupport: 'required' | 'optional',
  flatten: (ctx: ServerContext) => FlatContext,
): (...args: Args) => Promise<CallToolResult>;
export function asTask<Args extends unknown[]>(
  handlers: TaskHandlers<Args, object>,
  taskSupport: 'required' | 'optional',
  flatten?: (ctx: ServerContext) => object,
): (...args: Args) => Promise<CallToolResult> {
  return async (...args) => {
    const ctx = args[args.length - 1] as ServerContext & { taskCall: TaskCall };
    const isNew = speaksNewEra(ctx.taskCall.server);
    const takesTask = isNew ? declaresTasksExtension(ctx) : ctx.taskCall.wish !== undefined;
    if (!takesTask && taskSupport === 'required') {
      const requiredCapabilities = { extensions: { 'io.modelcontextprotocol/tasks': {} } };
      throw new MissingRequiredClientCapabilityError({ requiredCapabilities }, 'This tool runs only as a task');
    }
    const context = { ...(flatten?.(ctx) ?? ctx), ...taskContextOf(ctx, ctx.taskCall, takesTask) };
    const { task } = await handlers.createTask(...([...args.slice(0, -1), context] as TaskArguments<Args, object>));
    const stored = storedTask(task.taskId);
    if (!takesTask) return (await whenFinished(stored)) as CallToolResult;
    // In either era, the type gets it past the check of the tool's output.
    return { content: [], resultType: 'task', ...(isNew ? detailsOf(stored) : { task }) };
  };
}

/** Tells older clients that a tool can run as a task. `registerTool` has no option for it. */
export const listAsTask = (tool: RegisteredTool, taskSupport: 'required' | 'optional'): RegisteredTool =>
  Object.assign(tool, { execution: { taskSupport } });
