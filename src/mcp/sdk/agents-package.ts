// Whether a package still needs `agents`, and what that does to its SDK.
import { packageNameOf } from '../../engine/manifest.js';
import semver from 'semver';
import { basename, isCode, join } from '../../engine/paths.js';
import type { Project } from '../../engine/project.js';
import type { Package } from '../../engine/workspace.js';
import { modulesNamedIn } from '../../analysis/named-modules.js';
import { AGENTS, FIRST_AGENTS_ON_V2 } from './frameworks.js';
import { providersOf, specifierIn } from '../../analysis/versions.js';
import { releaseOf } from './framework-releases.js';

export const agentsHomeOf = (project: Project, owner: Package): Package | undefined =>
  providersOf(project, owner).find((provider) => specifierIn(provider, AGENTS));

/** The releases of `agents` for SDK v2 require one exact release of the SDK, which lacks what the helpers need. */
export const mayPinSdk = (project: Project, home: Package): boolean =>
  specifierIn(home, AGENTS) !== undefined &&
  semver.intersects(releaseOf(project, join(home.dir, 'package.json'), AGENTS), `>=${FIRST_AGENTS_ON_V2}`);

export interface ModuleUse {
  file: string;
  module: string;
  /** The package that it is in. */
  name: string;
}

/** What the files that get `agents` from this manifest load. A tsconfig may name a package too. */
export function modulesUnder(
  project: Project,
  home: Package,
  texts: ReadonlyMap<string, string> = project.texts,
): ModuleUse[] {
  return [...texts].flatMap(([file, text]) => {
    if (agentsHomeOf(project, project.packageOf(file)) !== home) return [];
    const isTsconfig = /^[jt]sconfig/.test(basename(file));
    const modules = isCode(file) ? modulesNamedIn(text) : isTsconfig ? (text.match(/(?<=")[^"\s]+(?=")/g) ?? []) : [];
    return modules.map((module) => ({ file, module, name: packageNameOf(module) }));
  });
}

export const agentsUsesOf = (...given: Parameters<typeof modulesUnder>): ModuleUse[] =>
  modulesUnder(...given).filter(({ name }) => name === AGENTS);
