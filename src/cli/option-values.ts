// Reads the value of an option, or says what it should be.
import { InvalidArgumentError, Option } from 'commander';
import type { Shard } from '../batch/list.js';

export const collectIds = (given: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...given.split(',').map((id) => id.trim().toLowerCase()),
];

export const collect = (given: string, earlier: string[] = []): string[] => [...earlier, given];

/** An empty value usually comes from a shell variable that was not set. */
export function nonEmpty(given: string): string {
  if (given.trim() === '') throw new InvalidArgumentError('It is empty.');
  return given;
}

export const wholeNumberFrom =
  (least: number, what = 'a whole number') =>
  (given: string): number => {
    if (!/^\d{1,15}$/.test(given) || Number(given) < least)
      throw new InvalidArgumentError(`Give ${what}, ${least} or more.`);
    return Number(given);
  };

export function seconds(given: string): number {
  if (!(Number(given) > 0 && Number(given) <= 86_400))
    throw new InvalidArgumentError('Give a number of seconds above 0, and up to 86400.');
  return Number(given);
}

export function shard(given: string): Shard {
  const [index = 0, count = 0] = /^(\d{1,6}) ?\/ ?(\d{1,6})$/.exec(given.trim())?.slice(1).map(Number) ?? [];
  if (index < 1 || index > count) throw new InvalidArgumentError('Give i/n with i from 1 to n, as in 1/4.');
  return { index, count };
}

export function oneOf(flags: string, description: string, choices: readonly string[]): Option {
  const option = new Option(flags, description).choices(choices);
  const check = option.parseArg!;
  return option.argParser((given, earlier) => check(given.toLowerCase(), earlier));
}
