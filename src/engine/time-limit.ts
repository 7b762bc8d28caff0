import { MigrationError } from './errors.js';
import { within } from './processes.js';

/** A budget that several steps share. The time between them is free. */
export class TimeLimit {
  private spentMs = 0;

  constructor(private readonly totalMs: number) {}

  /** Rejects when the budget runs out. Stopping the work is left to the caller. */
  async spend<Value>(step: string, work: Promise<Value>): Promise<Value> {
    const started = performance.now();
    const done = await within(
      Math.max(0, this.totalMs - this.spentMs),
      work.then((value) => ({ value })),
    ).finally(() => (this.spentMs += performance.now() - started));
    if (done) return done.value;
    throw new MigrationError(
      `It timed out after ${this.totalMs / 1000} s, during ${step}. Raise --timeout if it is only slow.`,
    );
  }
}
