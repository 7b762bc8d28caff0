// Which code from outside the project only computes, and which only reads what is settled at start.
import { GLOBAL, type Value } from '../analysis/flow/cells.js';
import { HELPERS } from './helper-module.js';
import { isZod } from './sdk/roles.js';
import { isSdk } from './sdk/routes.js';

const COMPUTING_GLOBALS = new Set(
  `Array BigInt Boolean Error Infinity JSON Map Math NaN Number Object Promise RegExp Set String Symbol URL WeakMap WeakSet
  RangeError SyntaxError TypeError decodeURI encodeURI decodeURIComponent encodeURIComponent
  exports isFinite isNaN module parseFloat parseInt structuredClone`.split(/\s+/),
);

/** Libraries that describe schemas, and data files. */
const isComputingModule = (module: string): boolean =>
  isZod(module) ||
  isSdk(module) ||
  [HELPERS, 'zod-to-json-schema', '@sinclair/typebox'].includes(module) ||
  module.endsWith('.json');

/** Whether a value of another package gives the same result in every process, and changes nothing. */
export function onlyComputes({ kind, module, path }: Value): boolean {
  if (module !== GLOBAL) return isComputingModule(module ?? '');
  return kind === 'external' && COMPUTING_GLOBALS.has(path[0] ?? '') && path[1] !== 'random';
}

const MACHINE_FACTS = /^(platform|arch|type|release|version|machine|hostname|homedir|tmpdir|userInfo|EOL)$/;

/** Whether a value of another package may differ between processes, but stays the same within one. */
export function readsSettings({ kind, module = '', path }: Value): boolean {
  const name = module.replace(/^node:/, '');
  if (module === GLOBAL) return kind === 'opaque' || /^process\.(env|argv|platform|arch)/.test(path.join('.'));
  if (name === 'os') return kind === 'opaque' || path.some((key) => MACHINE_FACTS.test(key));
  return name === 'path' || name === 'url';
}

/** The clock, and the makers of random ids. */
export function variesByCall({ kind, module = '', path }: Value): boolean {
  const name = path.join('.');
  if (kind !== 'external') return false;
  if (module === GLOBAL)
    return /^(Date(\.now)?|Math\.random|performance\.now|crypto\.(randomUUID|getRandomValues))$/.test(name);
  return /^(node:)?crypto$/.test(module) ? /^random/.test(name) : ['uuid', 'nanoid', 'ulid'].includes(module);
}
