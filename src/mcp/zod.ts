// Which zod made the schemas that reach the SDK.
import semver from 'semver';
import { isAsync } from '../analysis/downlevel.js';
import { GLOBAL, type Value } from '../analysis/flow/cells.js';
import { installedRangeOf, lockedVersionOf, rangeOf, versionOrRangeOf } from '../analysis/versions.js';
import { closure, memoize, unique } from '../engine/collections.js';
import { dependencyNames } from '../engine/manifest.js';
import type { Project } from '../engine/project.js';
import { ts } from '../engine/syntax/compiler.js';
import { descendants, methodCall, squeezed } from '../engine/syntax/nodes.js';
import type { Package } from '../engine/workspace.js';
import type { Program } from './program.js';
import { isZod } from './sdk/roles.js';
import { V1, isSdk } from './sdk/routes.js';

const LAST_ZOD_3 = '3.25.76';
export const FIRST_NATIVE_ZOD = '4.2.0';

export interface InstalledZod {
  /** The locked version. With no lockfile, the newest zod 3 or the oldest zod 4 that the range allows. */
  version: string;
  /** The range allows both majors, and no lockfile settles it. */
  isAmbiguous: boolean;
}

/** A package, and those of its workspace that it uses. */
export const packagesUsedBy = (project: Project, owner: Package): Package[] => [
  ...closure([owner], ({ manifest, installRoot }) =>
    project.packages.filter(
      (other) => other.installRoot === installRoot && dependencyNames(manifest).includes(other.manifest.name ?? ''),
    ),
  ),
];

/** A package that does not declare zod gets it from a workspace package that it uses, or else from SDK v1. */
export function zodOf(project: Project, owner: Package): InstalledZod {
  const declaring = packagesUsedBy(project, owner).find((other) => rangeOf(project, other, 'zod')) ?? owner;
  const locked = lockedVersionOf(project, declaring, 'zod');
  if (locked) return { version: locked, isAmbiguous: false };
  const sdk = versionOrRangeOf(project, owner, V1) ?? '*';
  const range = installedRangeOf(project, declaring, 'zod') ?? (semver.intersects(sdk, '>=1.23.0') ? '*' : '3');
  if (range === '*') return { version: FIRST_NATIVE_ZOD, isAmbiguous: false };
  const oldest = semver.minVersion(range)?.version ?? LAST_ZOD_3;
  if (semver.major(oldest) >= 4) return { version: oldest, isAmbiguous: false };
  const isAmbiguous = semver.intersects(range, '>=4.0.0');
  return {
    version: isAmbiguous
      ? '4.0.0'
      : (semver.maxSatisfying([oldest, '3.22.5', '3.23.8', '3.24.4', LAST_ZOD_3], range) ?? oldest),
    isAmbiguous,
  };
}

/** A range of the same kind that starts at zod 4.2, unless this one already does. */
export function raisedRange(specifier: string): string {
  const range = semver.validRange(specifier);
  if (range && semver.subset(range, `>=${FIRST_NATIVE_ZOD}`)) return specifier;
  return (semver.valid(specifier) ? '' : (/^(~|>=)[\d.]+$/.exec(specifier)?.[1] ?? '^')) + FIRST_NATIVE_ZOD;
}

/** `native`: SDK v2 takes it as it is, once `dependencies` has raised zod 4.0 or 4.1. The others need the adapter of that name. */
export type Flavour = 'Zod3' | 'Zod4' | 'native';

export function flavourOfModule(module: string, { version }: InstalledZod): Flavour {
  if (module.startsWith('zod/v3') || (!/^zod\/(v4|mini)/.test(module) && semver.major(version) < 4)) return 'Zod3';
  return semver.major(version) >= 4 && !module.includes('mini') ? 'native' : 'Zod4';
}

/** The zod entry points that the code around a file uses. */
export const zodModulesAround = ({ graph }: Program, file: string): string[] =>
  unique(
    graph
      .groupOf(file)
      .filter((member) => graph.isTest(file) || !graph.isTest(member))
      .flatMap((member) => graph.modulesNamedBy(member))
      .filter(isZod),
  );

/** A schema, or the fields of a plain object of them. */
export const schemaPartsOf = ({ flow }: Program, source: Parameters<Program['withRole']>[0]): Value[] =>
  flow.lineageOf(source).flatMap((value) => (value.kind === 'object' ? flow.valuesOf(value.contents) : [value]));

/** Whether a part of a schema comes from another npm package, whose zod is not known. */
export const isForeignPart = ({ kind, module = GLOBAL, node }: Value): boolean =>
  (kind === 'opaque' || kind === 'external') &&
  !node &&
  !(module === GLOBAL || isZod(module) || isSdk(module) || /^(node:|\.|mcp-migrate:)/.test(module));

const CHECKS = new Set(['refine', 'superRefine', 'transform', 'check', 'overwrite', 'preprocess']);

/** zod 4 first runs a check for SDK v2 without waiting for it, and then again. */
export const asyncChecksOf = memoize(({ flow, invocations }: Program): ts.Node[] => {
  const mayBeAsync = (fn: ts.Node): boolean => isAsync(fn) || /\bPromise\b|\.then\(/.test(fn.getText());
  return invocations.filter(
    (call) =>
      CHECKS.has(methodCall(call)?.name ?? '') &&
      call.arguments?.[0] &&
      flow.functionsOf(call.arguments[0]).some(mayBeAsync),
  );
});

/** SDK v2 finds no completer on an `optional()` of zod 4. */
export const optionalCompletablesOf = memoize((program: Program): ts.Node[] => {
  const isSurelyRequired = (schema: ts.Node): boolean =>
    ts.isCallExpression(schema) &&
    /^\w+\.(string|enum)\(/.test(squeezed(schema)) &&
    !descendants(schema).some((part) => /^(optional|nullish)$/.test(methodCall(part)?.name ?? ''));
  return program
    .callsOfFunction('completable')
    .filter((call) => call.arguments[0] && !isSurelyRequired(call.arguments[0]));
});
