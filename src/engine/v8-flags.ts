import v8 from 'node:v8';

/** For the command's own process, which is short and leaves much garbage after each stage. */
export function tuneV8(): void {
  // The heap would grow to four times what is in use.
  v8.setFlagsFromString('--heap-growing-percent=50');
  // Most runs end before the optimiser has earned back what it spends on this.
  v8.setFlagsFromString('--no-turbo-inlining');
}
