// The range at which a package is declared.
import semver from 'semver';
import { isHelperModule } from '../../src/mcp/helper-module.js';
import { reliesOnInsidesOf } from '../../src/mcp/sdk/private-uses.js';
import { SERVER, V1, V2_VERSIONS, isV2 } from '../../src/mcp/sdk/routes.js';
import { rangeOf, specifierIn } from '../../src/analysis/versions.js';
import { raisedRange, zodOf } from '../../src/mcp/zod.js';
import { memoize } from '../../src/engine/collections.js';
import type { Project } from '../../src/engine/project.js';
import type { Package } from '../../src/engine/workspace.js';

/** What SDK v1 installed, and a project could load without declaring it. */
const BROUGHT_BY_V1: Readonly<Record<string, string>> = {
  '@hono/node-server': '^1.19.9',
  ajv: '^8.17.1',
  'ajv-formats': '^3.0.1',
  'content-type': '^1.0.5',
  cors: '^2.8.5',
  'cross-spawn': '^7.0.5',
  eventsource: '^3.0.2',
  'eventsource-parser': '^3.0.0',
  express: '^5.2.1',
  'express-rate-limit': '^8.2.1',
  hono: '^4.11.4',
  jose: '^6.1.3',
  'json-schema-typed': '^8.0.2',
  'pkce-challenge': '^5.0.0',
  'raw-body': '^3.0.0',
};

export const NODE_TYPES = '@types/node';

/** Each minor release of the converter needs the zod of the same number. */
const CONVERTER_FOR_ZOD: readonly [zod: string, converter: string][] = [
  ['>=3.25.28', '^3.25.1'],
  ['>=3.24.1', '~3.24.6'],
  ['>=3.23.3', '~3.23.5'],
  ['*', '~3.22.5'],
];

/** `use()` is experimental, so a minor release may change it. */
export const rootsUsingMiddleware = memoize(
  (project: Project) =>
    new Set(
      [...project.sources.values()]
        .filter((source) => isHelperModule(source) && source.text.includes('.use('))
        .map(({ fileName }) => project.packageOf(fileName).installRoot),
    ),
);

export function versionFor(project: Project, home: Package, name: string): string | undefined {
  const zod = (): string => zodOf(project, home).version;
  if (name === NODE_TYPES) return '^20.19.0';
  if (name === 'zod') return semver.major(zod()) < 4 ? `^${zod()}` : raisedRange(`^${zod()}`);
  if (name === 'zod-to-json-schema') return CONVERTER_FOR_ZOD.find(([range]) => semver.satisfies(zod(), range))![1];
  if (!isV2(name)) return Object.hasOwn(BROUGHT_BY_V1, name) ? BROUGHT_BY_V1[name] : undefined;
  const old = rangeOf(project, home, V1) ?? '';
  const declared = specifierIn(home, V1) ?? '';
  if (semver.valid(old)) return V2_VERSIONS[name];
  const staysOnMinor =
    declared.startsWith('~') ||
    (name === SERVER && rootsUsingMiddleware(project).has(home.installRoot)) ||
    reliesOnInsidesOf(project, home, name);
  return (staysOnMinor ? '~' : '^') + V2_VERSIONS[name];
}
