// Sentry's packages share their state only within one release, so they are raised together.
import semver from 'semver';
import { SENTRY } from '../../src/mcp/sdk/telemetry.js';
import { catalogOf, rangeOf, specifierIn } from '../../src/analysis/versions.js';
import { unique } from '../../src/engine/collections.js';
import { DataFiles } from '../../src/engine/data-edits.js';
import type { Edit } from '../../src/engine/edits.js';
import { dependencyNames, sectionsDeclaring } from '../../src/engine/manifest.js';
import { join } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { overrideOf } from '../../src/analysis/overrides.js';

/** The SDKs that have versions of their own. The build plugins and the CLI are on lower majors. */
const OWN_VERSIONS = /^@sentry\/(electron|react-native|capacitor|wizard)$/;

const TARGET = SENTRY.firstForNewEra;

/** Undefined where that would take a new major, or more than a change of ranges. */
export function raisedSentry(project: Project, file: string, name: string): Edit[] | undefined {
  const owner = project.packageOf(file);
  const isBehind = (range = '*'): boolean =>
    semver.subset(range, `${semver.major(TARGET)}.x`) && semver.lt(semver.minVersion(range)!, TARGET);
  const entries = project.packages
    .filter(({ installRoot }) => installRoot === owner.installRoot)
    .flatMap((home) => unique(dependencyNames(home.manifest)).map((entry) => ({ home, entry })))
    .filter(({ entry }) => entry.startsWith('@sentry/') && !OWN_VERSIONS.test(entry))
    .filter(({ home, entry }) => isBehind(rangeOf(project, home, entry)));
  const isStuck = entries.some(({ home, entry }) => !home.selected || overrideOf(project, home.installRoot, entry));
  if (isStuck || !isBehind(rangeOf(project, owner, name))) return undefined;

  const files = new DataFiles(project.texts);
  for (const { home, entry } of entries) {
    const range = rangeOf(project, home, entry)!;
    const raised = semver.valid(range) ? TARGET : `^${TARGET}`;
    const catalog = catalogOf(project, home, specifierIn(home, entry)!);
    if (catalog) files.get(catalog.file).set(catalog.path, entry, raised);
    else
      for (const section of sectionsDeclaring(home.manifest, entry))
        files.get(join(home.dir, 'package.json')).set([section], entry, raised);
  }
  return files.edits();
}
