// TypeScript before 5.0 is raised where nothing but the project's own code depends on it. The type check covers that code.
import semver from 'semver';
import { configsInUse } from '../../src/analysis/compiler/builds.js';
import type { CompilerConfig } from '../../src/analysis/compiler/config.js';
import { ownFilesOf } from '../../src/analysis/compiler/files.js';
import { lockfileIn } from '../../src/analysis/package-managers.js';
import { forcedRangeOf, rangeOf, specifierIn, versionOrRangeOf } from '../../src/analysis/versions.js';
import { DataFiles } from '../../src/engine/data-edits.js';
import type { Edit } from '../../src/engine/edits.js';
import { dependencyNames, sectionsDeclaring } from '../../src/engine/manifest.js';
import { isWithin, join } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import type { Package } from '../../src/engine/workspace.js';

/** The last release of TypeScript 5, which is the nearest to the compiler that we carry. */
export const TYPESCRIPT = '5.9.3';

/** Packages that load the compiler, and so support only some of its releases. */
const USES_COMPILER = /typescript|^t?ts[a-z-]|^@(angular|nestjs)\/cli|typedoc|typia|api-extractor|dts|^(xo|gts|tap)$/;
const TAKES_ANY_COMPILER = /^(typescript|tslib|tsx|tsconfig-paths|tsc-alias|tsyringe)$/;

const REMOVED_OPTIONS = `charset importsNotUsedAsValues keyofStringsOnly noImplicitUseStrict noStrictGenericChecks out
  preserveValueImports suppressExcessPropertyErrors suppressImplicitAnyIndexErrors`.split(/\s+/);

export function hasOldTypeScript(project: Project, owner: Package): boolean {
  const version = rangeOf(project, owner, 'typescript') && versionOrRangeOf(project, owner, 'typescript');
  return !!version && !semver.intersects(version, '>=5.0.0');
}

/** TypeScript 5 has removed some options and the target ES3, and wants both of Node's module settings or neither. */
function suitsTypeScript5({ options, isComplete }: CompilerConfig): boolean {
  const { module = 0, moduleResolution, target } = options;
  const { Node16, NodeNext } = ts.ModuleResolutionKind;
  const hasNodeModules = module >= ts.ModuleKind.Node16 && module <= ts.ModuleKind.NodeNext;
  const resolvesAsNode = moduleResolution === undefined || [Node16, NodeNext].includes(moduleResolution);
  return (
    isComplete &&
    Number(target) !== 0 &&
    hasNodeModules === resolvesAsNode &&
    !REMOVED_OPTIONS.some((name) => options[name])
  );
}

function dependsOnCompilerVersion(project: Project, owner: Package, name: string): boolean {
  if (name === 'ts-node') return !semver.intersects(versionOrRangeOf(project, owner, name) ?? '*', '>=10.9.2');
  return USES_COMPILER.test(name) && !TAKES_ANY_COMPILER.test(name);
}

/** The ranges that the packages in a lockfile ask of TypeScript. */
const rangesAskedIn = (lockfile: string): string[] =>
  Array.from(lockfile.matchAll(/^\s+"?typescript"?: ["']?([<>^~][^"'\r\n]*)/gm), ([, range]) => range!);

/** Undefined unless the version can be raised on its own. */
export function raiseTypeScript(project: Project, owner: Package): Edit[] | undefined {
  const specifier = specifierIn(owner, 'typescript') ?? '';
  const sections = sectionsDeclaring(owner.manifest, 'typescript');
  const configs = configsInUse(ownFilesOf(project)).filter(({ file }) => isWithin(file, owner.dir));
  const asked = rangesAskedIn(lockfileIn(project, owner.installRoot) ?? '').filter((range) => range !== specifier);
  const isAlone =
    /^[~^]?\d[\d.x]*$/.test(specifier) &&
    sections.join() === 'devDependencies' &&
    !forcedRangeOf(project, owner, 'typescript') &&
    project.packages.every((other) => other === owner || other.installRoot !== owner.installRoot) &&
    !dependencyNames(owner.manifest).some((name) => dependsOnCompilerVersion(project, owner, name)) &&
    asked.every((range) => semver.satisfies(TYPESCRIPT, range));
  if (!isAlone || configs.length === 0 || !configs.every(suitsTypeScript5)) return undefined;
  const files = new DataFiles(project.texts);
  files.get(join(owner.dir, 'package.json')).set(sections, 'typescript', specifier.replace(/\d.*/, TYPESCRIPT));
  return files.edits();
}
