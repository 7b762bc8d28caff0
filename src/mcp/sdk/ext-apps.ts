// The server functions of `ext-apps`. In both majors they only call a method of the server that they are given.
import type { Value } from '../../analysis/flow/cells.js';
import { EXT_APPS } from './frameworks.js';

export const APPS_SERVER = `${EXT_APPS}/server`;

/** Each takes the server, and then the arguments of this method. */
const METHOD_OF_APP_FUNCTION: ReadonlyMap<string, string> = new Map([
  ['registerAppTool', 'registerTool'],
  ['registerAppResource', 'registerResource'],
]);

export const appMethodOf = ({ kind, module, path }: Value): string | undefined =>
  kind === 'external' && module === APPS_SERVER ? METHOD_OF_APP_FUNCTION.get(path.join('.')) : undefined;
