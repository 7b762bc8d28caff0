import v8 from 'node:v8';

/** For our own processes. V8 would let garbage grow to three times what is in use, and each stage leaves much. */
export const keepHeapSmall = (): void => v8.setFlagsFromString('--heap-growing-percent=50');
