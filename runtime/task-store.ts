import { randomUUID } from 'node:crypto';
import type { RequestId, Result, SpecTypes } from '@modelcontextprotocol/server';

export interface CreateTaskOptions {
  ttl?: number | null | undefined;
  pollInterval?: number | undefined;
  context?: Record<string, unknown> | undefined;
}

/** Where tasks are kept, as on SDK v1. `sessionId` says whose they are. */
export interface TaskStore {
  createTask(
    options: CreateTaskOptions,
    id: RequestId,
    request: SpecTypes['Request'],
    sessionId?: string,
  ): Promise<SpecTypes['Task']>;
  getTask(taskId: string, sessionId?: string): Promise<SpecTypes['Task'] | null>;
  storeTaskResult(taskId: string, status: 'completed' | 'failed', result: Result, sessionId?: string): Promise<void>;
  getTaskResult(taskId: string, sessionId?: string): Promise<Result>;
  updateTaskStatus(
    taskId: string,
    status: SpecTypes['Task']['status'],
    text?: string,
    sessionId?: string,
  ): Promise<void>;
  listTasks(cursor?: string, sessionId?: string): Promise<{ tasks: SpecTypes['Task'][]; nextCursor?: string }>;
}

// @short
export const isTerminal = (status: SpecTypes['Task']['status']): boolean =>
  status !== 'working' && status !== 'input_required';

export interface KeptTask {
  task: SpecTypes['Task'];
  owner: string | undefined;
  result?: Result;
  timer?: ReturnType<typeof setTimeout>;
}

/** The tasks of this process. Over HTTP each request has a server of its own, so none of those can hold them. */
export const KEPT_TASKS: Map<string, KeptTask> = new Map<string, KeptTask>();

export function expireTask(kept: KeptTask): void {
  const { taskId, ttl } = kept.task;
  clearTimeout(kept.timer);
  if (ttl) kept.timer = setTimeout(() => KEPT_TASKS.delete(taskId), Math.min(ttl, 2 ** 31 - 1)).unref();
}

/** Another caller's task is as good as none. */
export function keptTask(taskId: string, owner?: string): KeptTask | undefined {
  const kept = KEPT_TASKS.get(taskId);
  return [undefined, kept?.owner].includes(owner) ? kept : undefined;
}

export function changeKeptTask(kept: KeptTask | undefined, changes: object, result?: Result): Promise<void> {
  if (!kept || isTerminal(kept.task.status)) return Promise.reject(new Error('The task has ended, or is not known'));
  kept.task = { ...kept.task, ...changes, lastUpdatedAt: new Date().toISOString() };
  if (result) kept.result = result;
  if (isTerminal(kept.task.status)) expireTask(kept);
  return Promise.resolve();
}

export const tasksOf = (caller?: string): SpecTypes['Task'][] =>
  [...KEPT_TASKS.values()].flatMap(({ task, owner }) => (owner === caller ? task : []));

/** Stands for the `InMemoryTaskStore` of SDK v1. All instances share their tasks, and keep 10,000 for each caller. */
export class SharedTaskStore implements TaskStore {
  readonly isShared = true;

  createTask(options: CreateTaskOptions, _id: unknown, _request: unknown, owner?: string): Promise<SpecTypes['Task']> {
    // The protocol has `null` for no limit.
    const { ttl = JSON.parse('null') as null, pollInterval = 1000 } = options;
    const now = new Date().toISOString();
    const task = {
      taskId: randomUUID(),
      status: 'working' as const,
      ttl,
      createdAt: now,
      lastUpdatedAt: now,
      pollInterval,
    };
    const kept = { task, owner };
    KEPT_TASKS.set(task.taskId, kept);
    expireTask(kept);
    for (const { taskId } of tasksOf(owner).slice(0, -10_000)) KEPT_TASKS.delete(taskId);
    return Promise.resolve(task);
  }

  getTask(taskId: string, owner?: string): Promise<SpecTypes['Task'] | null> {
    return Promise.resolve(keptTask(taskId, owner)?.task ?? (JSON.parse('null') as null));
  }

  getTaskResult(taskId: string, owner?: string): Promise<Result> {
    const result = keptTask(taskId, owner)?.result;
    return result ? Promise.resolve(result) : Promise.reject(new Error(`Task ${taskId} has no result stored`));
  }

  storeTaskResult(taskId: string, status: 'completed' | 'failed', result: Result, owner?: string): Promise<void> {
    return changeKeptTask(keptTask(taskId, owner), { status }, result);
  }

  updateTaskStatus(taskId: string, status: SpecTypes['Task']['status'], text?: string, owner?: string): Promise<void> {
    return changeKeptTask(keptTask(taskId, owner), { status, ...(text && { statusMessage: text }) });
  }

  listTasks(_cursor?: string, owner?: string): Promise<{ tasks: SpecTypes['Task'][] }> {
    return Promise.resolve({ tasks: tasksOf(owner) });
  }

  cleanup(): void {
    // A task outlasts the request that made it, and its timer does not keep the process alive.
  }
}
