// What the helpers import, as the project has it.
import semver from 'semver';
import { isTypeScript } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { namedImportsOf, type ImportedMember } from '../../src/engine/syntax/imports.js';
import { removeMembers, removeStatement } from '../../src/engine/syntax/rewrite.js';
import type { Fix } from '../../src/engine/transform.js';
import type { Helper, HelperImport } from '../../src/mcp/helper-library.js';
import { packageUsesOf } from '../../src/mcp/package-uses.js';
import { isZod } from '../../src/mcp/sdk/roles.js';
import { zodOf } from '../../src/mcp/zod.js';

/** The helpers are written for a project with both majors of zod at hand. They have to use the project's own. */
export function zodModuleFor(project: Project, file: string, module: string): string {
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

/** A module keeps what it imports already, from wherever that is. What it has only as a type is imported anew as a value. */
export function moduleImportsFor(project: Project, file: string, helpers: readonly Helper[]): Fix {
  const module = project.sources.get(file);
  const wanted = importsFor(project, file, helpers);
  const isTypeOnlyButNeededAsValue = (member: ImportedMember): boolean =>
    ts.isTypeOnlyImportDeclaration(member) &&
    wanted.some(({ local, typeOnly }) => !typeOnly && local === member.name.text);
  const present = (module ? namedImportsOf(module) : []).map(({ statement, braces }) => {
    const members: readonly ImportedMember[] = braces.elements;
    return { statement, members, typeOnlyMembers: members.filter(isTypeOnlyButNeededAsValue) };
  });
  const isPresent = ({ local }: HelperImport): boolean =>
    present.some(({ members }) =>
      members.some((member) => member.name.getText() === local && !isTypeOnlyButNeededAsValue(member)),
    );
  return [
    ...present
      .filter(({ typeOnlyMembers }) => typeOnlyMembers.length > 0)
      .flatMap(({ statement, members, typeOnlyMembers }) =>
        typeOnlyMembers.length < members.length ? removeMembers(members, typeOnlyMembers) : removeStatement(statement),
      ),
    ...wanted.filter((found) => !isPresent(found)).map((found) => ({ ...found, file })),
  ];
}
