import {
  ProtocolErrorCode,
  RELATED_TASK_META_KEY,
  type McpServer,
  type Result,
  type ServerContext,
  type ServerExtension,
  type ServerExtensionContext,
  type SpecTypes,
} from '@modelcontextprotocol/server';
import { TasksExtension, type DetailedTask, type TaskStore } from '@modelcontextprotocol/server/ext/tasks';
import { callerOf } from './caller.js';
import { anyParameters } from './handlers.js';
import { speaksNewEra } from './intercept.js';
import {
  STORED_TASKS,
  changeTask,
  isFinished,
  promised,
  storedTask,
  whenFinished,
  type StoredTask,
} from './task-store.js';

/** What `asTask` needs of a call, beyond its context. */
export interface TaskCall {
  server: McpServer['server'];
  principal: string;
  /** The `task` of an older client's request. */
  wish: { ttl?: number } | undefined;
}

/** A task as the extension shows it. There a tool that fails has still completed, and only an error is `failed`. */
export function detailsOf({ task: { ttl, pollInterval, ...task }, result }: StoredTask): DetailedTask {
  const base = { ...task, ttlMs: ttl, pollIntervalMs: pollInterval };
  const error = { code: ProtocolErrorCode.InternalError, message: task.statusMessage ?? 'The task failed' };
  if (result)
    return {
      ...base,
      status: 'completed',
      result: { ...(task.status === 'failed' && { isError: true }), ...result },
    };
  if (task.status === 'failed' || task.status === 'completed') return { ...base, status: 'failed', error };
  return { ...base, status: task.status === 'cancelled' ? 'cancelled' : 'working' };
}

export function extensionStore(): TaskStore {
  return {
    create: () => Promise.reject(new Error('`asTask` creates the tasks')),
    get: (taskId, access) => promised(() => detailsOf(storedTask(taskId, access?.principal ?? ''))),
    update: (taskId, _responses, access) => promised(() => Boolean(storedTask(taskId, access?.principal ?? ''))),
    cancel: (taskId, access) =>
      promised(() => {
        const stored = storedTask(taskId, access?.principal ?? '');
        if (!isFinished(stored.task)) changeTask(stored, 'cancelled');
        return true;
      }),
  };
}

/** The methods of 2025-11-25, which SDK v2 no longer serves. */
export function serveOldTasks(server: McpServer['server'], ownerOfTasks: (context: ServerContext) => string): void {
  const find = (parameters: unknown, context: ServerContext): StoredTask =>
    storedTask((parameters as { taskId?: string } | undefined)?.taskId, ownerOfTasks(context));
  for (const method of ['tasks/get', 'tasks/cancel']) {
    server.use(method, async (request, context, next) => {
      if (speaksNewEra(server)) return next(request, context);
      const stored = find(request.params, context);
      if (method === 'tasks/cancel') changeTask(stored, 'cancelled', 'Client cancelled task execution.');
      return { ...stored.task };
    });
  }
  server.setRequestHandler('tasks/result', anyParameters(), async (parameters, context) => {
    const stored = find(parameters, context);
    const result = await whenFinished(stored);
    return { ...result, _meta: { ...result._meta, [RELATED_TASK_META_KEY]: { taskId: stored.task.taskId } } };
  });
  server.setRequestHandler('tasks/list', anyParameters(), (_parameters, context) => {
    const owner = ownerOfTasks(context);
    return { tasks: [...STORED_TASKS.values()].flatMap(({ task, principal }) => (principal === owner ? task : [])) };
  });
}

/** Stands for the `InMemoryTaskStore` of SDK v1. As one of a server's `extensions`, it serves tasks to both eras. */
export class LocalTaskStore implements ServerExtension {
  readonly id = 'io.modelcontextprotocol/tasks';

  private readonly headers: string[];

  /** `headers` tell callers apart, besides their tokens and cookies. */
  constructor(headers: string[] = []) {
    this.headers = headers;
  }

  setup(extension: ServerExtensionContext): void {
    const ownerOfTasks = (context: ServerContext): string => context.sessionId ?? callerOf(context.http, this.headers);
    const { server } = extension.mcp;
    new TasksExtension(extensionStore(), { principal: ownerOfTasks }).setup(extension);
    serveOldTasks(server, ownerOfTasks);
    server.use('tools/call', async (request, context, next) => {
      const { task: wish } = { ...(!speaksNewEra(server) && request.params) };
      const taskCall = { server, principal: ownerOfTasks(context), wish } as TaskCall;
      const result = await next(request, Object.assign({ taskCall }, context));
      const { task } = result;
      return taskCall.wish && task ? { task } : result;
    });
  }

  updateTaskStatus(taskId: string, status: SpecTypes['Task']['status'], statusMessage?: string): Promise<void> {
    return promised(() => {
      changeTask(storedTask(taskId), status, statusMessage);
    });
  }

  storeTaskResult(taskId: string, status: 'completed' | 'failed', result: Result): Promise<void> {
    return promised(() => {
      changeTask(storedTask(taskId), status, undefined, result);
    });
  }

  cleanup(): void {
    // A task outlasts the request that made it, and its timer does not keep the process alive.
  }
}
