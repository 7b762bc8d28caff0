import {
  ProtocolErrorCode,
  RELATED_TASK_META_KEY,
  type Result,
  type Server,
  type ServerContext,
  type ServerExtension,
  type ServerExtensionContext,
  type Task,
} from '@modelcontextprotocol/server';
import { TasksExtension, type DetailedTask, type TaskStore } from '@modelcontextprotocol/server/ext/tasks';
import { callerOf } from './caller.js';
import { anyParams } from './handlers.js';
import { speaksNewEra } from './intercept.js';
import { STORED_TASKS, changeTask, isFinished, storedTask, whenFinished, type StoredTask } from './task-store.js';

/** What `asTask` needs of a call, beyond its context. */
export interface TaskCall {
  server: Server;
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
    } as DetailedTask;
  if (task.status === 'failed' || task.status === 'completed')
    return { ...base, status: 'failed', error } as DetailedTask;
  return { ...base, status: task.status === 'cancelled' ? 'cancelled' : 'working' } as DetailedTask;
}

export function extensionStore(): TaskStore {
  const find = (taskId: string, { principal = '' }: { principal?: string } = {}): StoredTask =>
    storedTask(taskId, principal);
  return {
    create: () => Promise.reject(new Error('`asTask` creates the tasks')),
    get: async (taskId, access) => detailsOf(find(taskId, access)),
    update: async (taskId, _responses, access) => Boolean(find(taskId, access)),
    async cancel(taskId, access) {
      const stored = find(taskId, access);
      if (!isFinished(stored.task)) changeTask(stored, 'cancelled');
      return true;
    },
  };
}

/** The methods of 2025-11-25, which SDK v2 no longer serves. */
export function serveOldTasks(server: Server, ownerOfTasks: (ctx: ServerContext) => string): void {
  const find = (params: unknown, ctx: ServerContext): StoredTask =>
    storedTask((params as { taskId?: string } | undefined)?.taskId, ownerOfTasks(ctx));
  for (const method of ['tasks/get', 'tasks/cancel']) {
    server.use(method, async (request, ctx, next) => {
      if (speaksNewEra(server)) return next(request, ctx);
      const stored = find(request.params, ctx);
      if (method === 'tasks/cancel') changeTask(stored, 'cancelled', 'Client cancelled task execution.');
      return { ...stored.task };
    });
  }
  server.setRequestHandler('tasks/result', anyParams(), async (params, ctx) => {
    const stored = find(params, ctx);
    const result = await whenFinished(stored);
    return { ...result, _meta: { ...result._meta, [RELATED_TASK_META_KEY]: { taskId: stored.task.taskId } } };
  });
  server.setRequestHandler('tasks/list', anyParams(), (_params, ctx) => {
    const owner = ownerOfTasks(ctx);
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
    const ownerOfTasks = (ctx: ServerContext): string => ctx.sessionId ?? callerOf(ctx.http, this.headers);
    const { server } = extension.mcp;
    new TasksExtension(extensionStore(), { principal: ownerOfTasks }).setup(extension);
    serveOldTasks(server, ownerOfTasks);
    server.use('tools/call', async (request, ctx, next) => {
      const wish = speaksNewEra(server) ? undefined : request.params?.['task'];
      const taskCall = { server, principal: ownerOfTasks(ctx), wish } as TaskCall;
      const result = await next(request, Object.assign({ taskCall }, ctx));
      return taskCall.wish && result['task'] ? { task: result['task'] } : result;
    });
  }

  async updateTaskStatus(taskId: string, status: Task['status'], statusMessage?: string): Promise<void> {
    changeTask(storedTask(taskId), status, statusMessage);
  }

  async storeTaskResult(taskId: string, status: 'completed' | 'failed', result: Result): Promise<void> {
    changeTask(storedTask(taskId), status, undefined, result);
  }

  /** A task outlasts the request that made it, and its timer does not keep the process alive. */
  cleanup(): void {}
}
