import { randomUUID } from 'node:crypto';
import { ProtocolError, ProtocolErrorCode, type Result, type SpecTypes } from '@modelcontextprotocol/server';

export interface TaskSettings {
  ttl?: number | null | undefined;
  pollInterval?: number | undefined;
  context?: Record<string, unknown> | undefined;
}

export interface StoredTask {
  task: SpecTypes['Task'];
  principal: string;
  result?: Result;
  timer?: ReturnType<typeof setTimeout>;
  /** Called on each change, and when the task is forgotten. */
  watchers: Set<() => void>;
}

/** The tasks of this process. Over HTTP each request has a server of its own, so none of those can hold them. */
export const STORED_TASKS: Map<string, StoredTask> = new Map<string, StoredTask>();

/** For each caller, so that nobody pushes out another's. */
export const MAX_TASKS = 10_000;

export const isFinished = ({ status }: SpecTypes['Task']): boolean =>
  status !== 'working' && status !== 'input_required';

export function forgetTask(taskId: string): void {
  const stored = STORED_TASKS.get(taskId);
  STORED_TASKS.delete(taskId);
  clearTimeout(stored?.timer);
  for (const watcher of stored?.watchers ?? []) watcher();
}

export function keepTask(stored: StoredTask): void {
  const { taskId, ttl } = stored.task;
  clearTimeout(stored.timer);
  if (ttl) stored.timer = setTimeout(forgetTask, Math.min(ttl, 2 ** 31 - 1), taskId).unref();
}

export function addTask({ ttl: wanted, pollInterval = 1000 }: TaskSettings, principal: string): StoredTask {
  // The protocol has `null` for no limit.
  const ttl = wanted ?? (JSON.parse('null') as null);
  const now = new Date().toISOString();
  const task: SpecTypes['Task'] = {
    taskId: randomUUID(),
    status: 'working',
    ttl,
    createdAt: now,
    lastUpdatedAt: now,
    pollInterval,
  };
  const stored = { task, principal, watchers: new Set<() => void>() };
  STORED_TASKS.set(task.taskId, stored);
  keepTask(stored);
  const own =
    STORED_TASKS.size > MAX_TASKS ? [...STORED_TASKS].filter(([, other]) => other.principal === principal) : [];
  for (const [oldest] of own.slice(0, -MAX_TASKS)) forgetTask(oldest);
  return stored;
}

/** Another caller's task is as good as none. */
export function storedTask(taskId: unknown, principal?: string): StoredTask {
  const stored = STORED_TASKS.get(String(taskId));
  if (stored && [undefined, stored.principal].includes(principal)) return stored;
  throw new ProtocolError(ProtocolErrorCode.InvalidParams, 'Task not found');
}

export function changeTask(
  stored: StoredTask,
  status: SpecTypes['Task']['status'],
  statusMessage?: string,
  result?: Result,
): void {
  if (isFinished(stored.task))
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, `The task is ${stored.task.status} already`);
  const lastUpdatedAt = new Date().toISOString();
  stored.task = { ...stored.task, status, lastUpdatedAt, ...(statusMessage && { statusMessage }) };
  if (result) stored.result = result;
  if (isFinished(stored.task)) keepTask(stored);
  for (const watcher of stored.watchers) watcher();
}

/** Does some work at once, and gives its result or its failure as a promise. */
export function promised<T>(work: () => T): Promise<T> {
  return new Promise((resolve) => {
    resolve(work());
  });
}

export function resultOfTask({ task, result }: StoredTask): Result {
  if (!result) throw new Error(`Task ${task.taskId} has no result stored`);
  return result;
}

export function whenFinished(stored: StoredTask): Promise<Result> {
  return new Promise<void>((resolve) => {
    const check = (): void => {
      if (isFinished(stored.task) || !STORED_TASKS.has(stored.task.taskId)) resolve();
    };
    stored.watchers.add(check);
    check();
  }).then(() => resultOfTask(stored));
}
