import {
  MissingRequiredClientCapabilityError,
  type CallToolResult,
  type RegisteredTool,
  type Result,
  type ServerContext,
  type SpecTypes,
} from '@modelcontextprotocol/server';
import { declaresTasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import type { FlatContext } from './context.js';
import { speaksNewEra } from './intercept.js';
import { detailsOf, type TaskCall } from './task-serving.js';
import {
  addTask,
  changeTask,
  promised,
  resultOfTask,
  storedTask,
  whenFinished,
  type TaskSettings,
} from './task-store.js';

export interface RequestTaskStore {
  createTask(settings: TaskSettings): Promise<SpecTypes['Task']>;
  getTask(taskId: string): Promise<SpecTypes['Task']>;
  getTaskResult(taskId: string): Promise<Result>;
  storeTaskResult(taskId: string, status: 'completed' | 'failed', result: Result): Promise<void>;
  updateTaskStatus(taskId: string, status: SpecTypes['Task']['status'], statusMessage?: string): Promise<void>;
}

export interface TaskContext {
  signal: AbortSignal;
  sendRequest: ServerContext['mcpReq']['send'];
  sendNotification: ServerContext['mcpReq']['notify'];
  taskStore: RequestTaskStore;
  taskRequestedTtl?: number | undefined;
}

export type TaskArguments<Inputs extends unknown[], Context> = Inputs extends [...infer Leading, unknown]
  ? [...Leading, Context & TaskContext]
  : [Context & TaskContext];

export interface TaskHandlers<Inputs extends unknown[], Context> {
  createTask(
    ...inputs: TaskArguments<Inputs, Context>
  ): { task: SpecTypes['Task'] } | Promise<{ task: SpecTypes['Task'] }>;
  /** As on SDK v1, the store answers for these two. */
  getTask?(...inputs: TaskArguments<Inputs, Context & { taskId: string }>): unknown;
  getTaskResult?(...inputs: TaskArguments<Inputs, Context & { taskId: string }>): unknown;
}

export function taskContextOf(
  { mcpReq }: ServerContext,
  { server, principal, wish }: TaskCall,
  outlastsCall: boolean,
): TaskContext {
  const tell: TaskContext['sendNotification'] = async (notification) =>
    speaksNewEra(server)
      ? undefined
      : server.notification(notification).catch(() => {
          // The work goes on when nobody listens any more.
        });
  const taskStore: RequestTaskStore = {
    createTask(settings) {
      const stored = addTask(settings, principal);
      stored.watchers.add(() => void tell({ method: 'notifications/tasks/status', params: { ...stored.task } }));
      return Promise.resolve(stored.task);
    },
    getTask: (taskId) => promised(() => storedTask(taskId, principal).task),
    getTaskResult: (taskId) => promised(() => resultOfTask(storedTask(taskId, principal))),
    storeTaskResult: (taskId, status, result) =>
      promised(() => {
        changeTask(storedTask(taskId, principal), status, '', result);
      }),
    updateTaskStatus: (taskId, status, message) =>
      promised(() => {
        changeTask(storedTask(taskId, principal), status, message);
      }),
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
export function asTask<Inputs extends unknown[]>(
  handlers: TaskHandlers<Inputs, ServerContext>,
  taskSupport: 'required' | 'optional',
): (...inputs: Inputs) => Promise<CallToolResult>;
export function asTask<Inputs extends unknown[]>(
  handlers: TaskHandlers<Inputs, FlatContext>,
  taskSupport: 'required' | 'optional',
  flatten: (context: ServerContext) => FlatContext,
): (...inputs: Inputs) => Promise<CallToolResult>;
export function asTask<Inputs extends unknown[]>(
  handlers: TaskHandlers<Inputs, object>,
  taskSupport: 'required' | 'optional',
  flatten?: (context: ServerContext) => object,
): (...inputs: Inputs) => Promise<CallToolResult> {
  return async (...inputs) => {
    const context = [...inputs].pop() as ServerContext & { taskCall: TaskCall };
    const isNew = speaksNewEra(context.taskCall.server);
    const takesTask = isNew ? declaresTasksExtension(context) : context.taskCall.wish !== undefined;
    if (!takesTask && taskSupport === 'required') {
      const requiredCapabilities = { extensions: { 'io.modelcontextprotocol/tasks': {} } };
      throw new MissingRequiredClientCapabilityError({ requiredCapabilities }, 'This tool runs only as a task');
    }
    const extended = { ...(flatten?.(context) ?? context), ...taskContextOf(context, context.taskCall, takesTask) };
    const given = [...inputs.slice(0, -1), extended] as TaskArguments<Inputs, object>;
    const { task } = await handlers.createTask(...given);
    const stored = storedTask(task.taskId);
    if (!takesTask) return (await whenFinished(stored)) as CallToolResult;
    // In either era, the type gets it past the check of the tool's output.
    return { content: [], resultType: 'task', ...(isNew ? detailsOf(stored) : { task }) };
  };
}

/** Tells older clients that a tool can run as a task. `registerTool` has no option for it. */
export const listAsTask = (tool: RegisteredTool, taskSupport: 'required' | 'optional'): RegisteredTool =>
  Object.assign(tool, { execution: { taskSupport } });
