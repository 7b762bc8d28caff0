// The range at which a package is declared.
import semver from 'semver';
import { forcedRangeOf } from '../../src/analysis/versions.js';
import type { Project } from '../../src/engine/project.js';
import type { Package } from '../../src/engine/workspace.js';
import { V2_VERSIONS, isV2 } from '../../src/mcp/sdk/routes.js';
import { raisedRange, zodOf } from '../../src/mcp/zod.js';
import { rangePrefixFor } from './dependencies-ranges.js';

/** What SDK v1 installed, and a project could load without declaring it. */
const INSTALLED_BY_V1: Readonly<Record<string, string>> = {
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

function usualRangeOf(project: Project, home: Package, name: string): string | undefined {
  const zod = (): string => zodOf(project, home).version;
  if (name === NODE_TYPES) return '^20.19.0';
  if (name === 'zod') return semver.major(zod()) < 4 ? `^${zod()}` : raisedRange(`^${zod()}`);
  if (name === 'zod-to-json-schema') return CONVERTER_FOR_ZOD.find(([range]) => semver.satisfies(zod(), range))![1];
  if (!isV2(name)) return Object.hasOwn(INSTALLED_BY_V1, name) ? INSTALLED_BY_V1[name] : undefined;
  return rangePrefixFor(project, home, name) + V2_VERSIONS[name];
}

/** npm refuses a dependency whose range is not, letter for letter, that of its override. */
export function versionFor(project: Project, home: Package, name: string): string | undefined {
  const usual = usualRangeOf(project, home, name);
  const forced = usual && forcedRangeOf(project, home, name);
  if (!forced) return usual;
  return name === 'zod' && semver.major(zodOf(project, home).version) >= 4 ? raisedRange(forced) : forced;
}
