// SDK v2 reads a zod 4 schema through an interface that came with zod 4.2.
import semver from 'semver';
import {
  catalogOf,
  installedRangeOf,
  lockedVersionOf,
  plainSpecifier,
  providersOf,
  rangeOf,
  specifierIn,
} from '../../src/analysis/versions.js';
import { unique } from '../../src/engine/collections.js';
import type { DataFiles } from '../../src/engine/data-edits.js';
import { sectionsDeclaring } from '../../src/engine/manifest.js';
import { join } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { fileOf } from '../../src/engine/syntax/nodes.js';
import { manual, type Observation } from '../../src/engine/transform.js';
import type { Package } from '../../src/engine/workspace.js';
import { packageUsesOf } from '../../src/mcp/package-uses.js';
import { programOf } from '../../src/mcp/program.js';
import { isReleaseForV2 } from '../../src/mcp/sdk/framework-releases.js';
import { EXT_APPS } from '../../src/mcp/sdk/frameworks.js';
import { registrationsOf } from '../../src/mcp/sdk/registrations.js';
import { V1, isV2 } from '../../src/mcp/sdk/routes.js';
import { FIRST_NATIVE_ZOD, packagesUsedBy, raisedRange, zodOf } from '../../src/mcp/zod.js';
import { MESSAGES } from './dependencies-messages.js';

/** Whether the range lets in a zod 4 before 4.2. One that takes any version does so only through its lockfile. */
function allowsEarlyZod4(project: Project, owner: Package): boolean {
  const range = installedRangeOf(project, owner, 'zod') ?? '*';
  const oldest = range === '*' ? lockedVersionOf(project, owner, 'zod') : semver.minVersion(range)?.version;
  return (
    semver.major(zodOf(project, owner).version) === 4 && oldest !== undefined && semver.lt(oldest, FIRST_NATIVE_ZOD)
  );
}

const registersSchemas = (project: Project, user: Package): boolean =>
  registrationsOf(programOf(project)).some(
    ({ call, kind, owners }) =>
      kind !== 'resource' && project.packageOf(fileOf(call)) === user && owners.some(({ module }) => isV2(module)),
  );

/** With no version to go by, the schemas have been taken for those of zod 4.2. */
export function unknownZodFindings(project: Project, user: Package): Observation[] {
  const home = providersOf(project, user).find((provider) => specifierIn(provider, 'zod'));
  const specifier = home && specifierIn(home, 'zod');
  if (!specifier || installedRangeOf(project, user, 'zod') !== '*' || lockedVersionOf(project, user, 'zod')) return [];
  const plain = plainSpecifier(project, home, 'zod', specifier);
  if (semver.validRange(plain) || plain === 'latest' || !registersSchemas(project, user)) return [];
  const file = join(home.dir, 'package.json');
  const offset = Math.max(0, project.texts.get(file)!.indexOf('"zod"'));
  const holds = [...project.sources.keys()].filter((source) => project.packageOf(source) === user);
  const wasOnV1 = providersOf(project, user).some((provider) => specifierIn(provider, V1));
  return wasOnV1 ? [{ ...manual({ file, offset }, MESSAGES['unknown-zod'](specifier)), holds }] : [];
}

/** Raises zod wherever the schemas of a migrated server get it from. Returns whether any has zod 4.0 or 4.1. */
export function raiseZod(project: Project, files: DataFiles, members: readonly Package[]): boolean {
  const owners = members
    .filter((member) => packageUsesOf(project)(member).isChanged)
    .flatMap((user) => {
      const early = packagesUsedBy(project, user).filter((used) => allowsEarlyZod4(project, used));
      const isPeer =
        isReleaseForV2(project, join(user.dir, 'package.json'), EXT_APPS) && rangeOf(project, user, EXT_APPS);
      return early.length > 0 && (isPeer || registersSchemas(project, user)) ? early : [];
    });
  const homes = owners.flatMap((owner) => providersOf(project, owner).find((home) => specifierIn(home, 'zod')) ?? []);
  for (const home of unique(homes))
    for (const section of sectionsDeclaring(home.manifest, 'zod')) {
      const specifier = home.manifest[section]!['zod']!;
      const catalog = catalogOf(project, home, specifier);
      const raised = raisedRange(plainSpecifier(project, home, 'zod', specifier));
      if (catalog) files.get(catalog.file).set(catalog.path, 'zod', raised);
      else files.get(join(home.dir, 'package.json')).set([section], 'zod', raised);
    }
  return owners.length > 0;
}
