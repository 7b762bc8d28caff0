// What the helpers import, as the project has it.
import semver from 'semver';
import { isTypeScript } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import type { Helper, HelperImport } from '../../src/mcp/helper-library.js';
import { packageUsesOf } from '../../src/mcp/package-uses.js';
import { isZod } from '../../src/mcp/sdk/roles.js';
import { zodOf } from '../../src/mcp/zod.js';

/** The helpers are written for a project with both majors of zod at hand. They have to use the project's own. */
function zodModuleFor(project: Project, file: string, module: string): string {
  const owner = project.packageOf(file);
  const used = [...packageUsesOf(project)(owner).modules.keys()].filter(isZod);
  if (module === 'zod') return used.includes('zod') ? module : (used.find((name) => /^zod\/v\d$/.test(name)) ?? module);
  const main = `zod/v${semver.major(zodOf(project, owner).version)}`;
  return module === main && (used.includes('zod') || !used.includes(module)) ? 'zod' : module;
}

export const importsFor = (project: Project, file: string, helpers: readonly Helper[]): HelperImport[] =>
  helpers
    .flatMap(({ imports }) => imports)
    .filter(({ typeOnly }) => isTypeScript(file) || !typeOnly)
    .map((wanted) => ({ ...wanted, module: zodModuleFor(project, file, wanted.module) }));
