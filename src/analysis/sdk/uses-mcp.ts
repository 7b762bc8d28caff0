import { modulesNamedIn } from '../loads.js';
import { isFramework } from './frameworks.js';
import { isSdk } from './routes.js';

/** Whether the migration is about a file, told from its text alone. */
export const usesMcp = (text: string): boolean =>
  modulesNamedIn(text).some((module) => isSdk(module) || isFramework(module));
