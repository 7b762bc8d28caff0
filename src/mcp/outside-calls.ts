// Which calls of other packages can give another answer the next time.
import { GLOBAL, type Value } from '../analysis/flow/cells.js';
import { packageNameOf } from '../engine/manifest.js';
import { methodCall, type Invocation } from '../engine/syntax/nodes.js';
import type { Program } from './program.js';
import { onlyComputes, readsSettings } from './purity.js';

const words = (text: string): Set<string> => new Set(text.split(/\s+/));

/** Libraries that convert schemas, match patterns or format text. */
const COMPUTING_PACKAGES = words(
  `@alcyone-labs/zod-to-json-schema @valibot/to-json-schema arktype camelcase change-case common-tags dedent
  json-schema-to-zod micromatch minimatch outdent picomatch pluralize semver ts-dedent typebox valibot`,
);

/** Libraries whose results are plain data, which changes only where the project writes to it. */
const DATA_PACKAGES = words(
  `@iarna/toml arg cac command-line-args commander dotenv envalid fs fs-extra js-yaml json5 jsonc-parser meow minimist
  mri smol-toml toml util yaml yargs yargs-parser`,
);

const METHODS_OF_DATA = words(
  `at concat endsWith entries every filter find findIndex flat flatMap forEach includes indexOf join keys map match
  opts replace replaceAll slice some sort split startsWith substring toLowerCase toString toUpperCase trim values`,
);

/** Whether a library's results are plain data. */
export function givesData({ module = '' }: Value): boolean {
  const name = packageNameOf(module.replace(/^node:/, ''));
  return COMPUTING_PACKAGES.has(name) || DATA_PACKAGES.has(name);
}

export function givesSameAnswer(callee: Value, call: Invocation): boolean {
  const { kind, module = '', path } = callee;
  const name = packageNameOf(module.replace(/^node:/, ''));
  if (onlyComputes(callee) || readsSettings(callee) || COMPUTING_PACKAGES.has(name)) return true;
  if (module === GLOBAL) return path.join('.') === 'process.cwd';
  if (name === 'process') return /^(env|argv|cwd)$/.test(path[0] ?? '');
  if (/^lodash(-es)?$/.test(name))
    return !/random|sample|shuffle|now|uniqueId|throttle|debounce/.test([module, ...path].join());
  return kind === 'opaque' && DATA_PACKAGES.has(name) && METHODS_OF_DATA.has(methodCall(call)?.name ?? '');
}

export function mayReadExternalState({ flow }: Program, call: Invocation): boolean {
  const callees = flow.valuesOf(call.expression);
  // Only a type says that there is a function here: the users of a library supply it.
  if (callees.some(({ kind }) => kind === 'function') && flow.functionsOf(call.expression).length === 0) return true;
  return callees.some(
    (callee) =>
      (callee.kind === 'external' || (callee.kind === 'opaque' && !callee.node)) && !givesSameAnswer(callee, call),
  );
}
