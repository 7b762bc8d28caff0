import { setTimeout as pause } from 'node:timers/promises';
import {
  INVALID_PARAMS,
  ProtocolError,
  RELATED_TASK_META_KEY,
  type CallToolRequest,
  type McpServer,
  type Result,
  type ServerContext,
  type ServerExtension,
  type SpecTypes,
} from '@modelcontextprotocol/server';
import { TasksExtension, type DetailedTask } from '@modelcontextprotocol/server/ext/tasks';
import { callerOf } from './caller.js';
import { anyParameters } from './handlers.js';
import { isTerminal, type TaskStore } from './task-store.js';

/** The tasks of one caller. */
export interface CallerTasks {
  store: TaskStore;
  owner: string | undefined;
}

/** What `runAsTask` needs of a call, beyond its context. */
export interface TaskScope extends CallerTasks {
  server: McpServer['server'];
  request: CallToolRequest;
  /** Whether a new client's next request would find its task. */
  canPoll: boolean;
}

export async function findTask({ store, owner }: CallerTasks, taskId: string): Promise<SpecTypes['Task']> {
  const task = await store.getTask(taskId, owner);
  if (task) return task;
  throw new ProtocolError(INVALID_PARAMS, 'Task not found');
}

export async function awaitTask(tasks: CallerTasks, taskId: string, signal: AbortSignal): Promise<Result> {
  for (;;) {
    const { status, pollInterval = 1000 } = await findTask(tasks, taskId);
    if (isTerminal(status)) return tasks.store.getTaskResult(taskId, tasks.owner);
    await pause(pollInterval, undefined, { signal });
  }
}

/** Returns whether the task was still running. */
export async function cancelTask(tasks: CallerTasks, taskId: string): Promise<boolean> {
  const { status } = await findTask(tasks, taskId);
  if (isTerminal(status)) return false;
  await tasks.store.updateTaskStatus(taskId, 'cancelled', 'Client cancelled task execution.', tasks.owner);
  return true;
}

/** A task as the extension shows it. There a tool that fails has still completed, and only an error is `failed`. */
export async function describeTask(tasks: CallerTasks, taskId: string): Promise<DetailedTask> {
  const { ttl, pollInterval, status, ...task } = await findTask(tasks, taskId);
  const base = { ...task, ttlMs: ttl, pollIntervalMs: pollInterval };
  if (status === 'cancelled') return { ...base, status };
  if (!isTerminal(status)) return { ...base, status: 'working' };
  return tasks.store.getTaskResult(taskId, tasks.owner).then(
    (result) => ({
      ...base,
      status: 'completed',
      result: { ...(status === 'failed' && { isError: true }), ...result },
    }),
    () => ({ ...base, status: 'failed', error: { code: -32_603, message: task.statusMessage ?? 'The task failed' } }),
  );
}

/** The methods of 2025-11-25, which SDK v2 no longer serves. */
export function serveLegacyTasks(server: McpServer['server'], tasksFor: (context: ServerContext) => CallerTasks): void {
  for (const method of ['tasks/get', 'tasks/cancel']) {
    server.use(method, async (request, context, next) => {
      if (context.mcpReq.envelope) return next(request, context);
      const { taskId } = request.params as { taskId: string };
      if (method === 'tasks/get' || (await cancelTask(tasksFor(context), taskId)))
        return { ...(await findTask(tasksFor(context), taskId)) };
      throw new ProtocolError(INVALID_PARAMS, 'Cannot cancel a task that has ended');
    });
  }
  server.setRequestHandler('tasks/result', anyParameters(), async (parameters, context) => {
    const { taskId } = parameters as { taskId: string };
    const result = await awaitTask(tasksFor(context), taskId, context.mcpReq.signal);
    return { ...result, _meta: { ...result._meta, [RELATED_TASK_META_KEY]: { taskId } } };
  });
  server.setRequestHandler('tasks/list', anyParameters(), (parameters, context) => {
    const { store, owner } = tasksFor(context);
    return store.listTasks((parameters as { cursor?: string } | undefined)?.cursor, owner);
  });
}

/**
 * Serves the tasks of a store to both eras. `headers` tell callers apart, besides their tokens and cookies. A store
 * that is made for each server is not `isLasting` over HTTP, and new clients then wait for the result.
 */
export function tasksExtension(store: TaskStore, headers: string[] = [], isLasting = true): ServerExtension {
  const tasksFor = ({ sessionId, http, mcpReq }: ServerContext): CallerTasks => ({
    store,
    owner: sessionId ?? (mcpReq.envelope || 'isShared' in store ? callerOf(http, headers) : undefined),
  });
  const tasks = new TasksExtension(
    {
      create: () => Promise.reject(new Error('`runAsTask` creates the tasks')),
      get: (taskId, access) => describeTask({ store, owner: access?.principal }, taskId),
      update: (taskId, _responses, access) => findTask({ store, owner: access?.principal }, taskId).then(Boolean),
      cancel: (taskId, access) => cancelTask({ store, owner: access?.principal }, taskId).then(() => true),
    },
    { principal: (context) => tasksFor(context).owner },
  );
  return {
    id: tasks.id,
    setup(extension) {
      const { server } = extension.mcp;
      tasks.setup(extension);
      serveLegacyTasks(server, tasksFor);
      server.use('tools/call', async (request, context, next) => {
        const taskScope = { ...tasksFor(context), server, request, canPoll: isLasting || !context.http };
        const result = await next(request, Object.assign({ taskScope }, context));
        const { task, resultType } = result;
        return task && resultType === 'task' ? { task } : result;
      });
    },
  };
}
