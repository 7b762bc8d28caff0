// Writes the helpers that the other transforms asked for into one module of the project.
import semver from 'semver';
import { helperExtensionFor } from '../../src/mcp/helper-imports.js';
import { helpersFor, type Helper } from '../../src/mcp/helper-library.js';
import { HELPER_HEADER, hasHelperName, isHelperModule } from '../../src/mcp/helper-module.js';
import { loadsOf, type Load } from '../../src/analysis/loads.js';
import { moduleGraphOf } from '../../src/mcp/module-graph.js';
import { packageUsesOf } from '../../src/mcp/package-uses.js';
import { resolverOf } from '../../src/analysis/resolve.js';
import { isZod } from '../../src/mcp/sdk/roles.js';
import { zodOf } from '../../src/mcp/zod.js';
import { groupBy, unique } from '../../src/engine/collections.js';
import { DataFiles } from '../../src/engine/data-edits.js';
import { lineEndingOf, type Edit } from '../../src/engine/edits.js';
import { dirname, isTypeScript, join, relative } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { descendants, fileOf } from '../../src/engine/syntax/nodes.js';
import { restyle, toJavaScript } from '../../src/engine/syntax/restyle.js';
import { scopesOf } from '../../src/engine/syntax/scopes.js';
import { styleOf, type Style } from '../../src/engine/syntax/style.js';
import { fixed, manual, type Fix, type Observation } from '../../src/engine/transform.js';
import { hasCompilerFlag } from '../../src/engine/tsconfig.js';
import type { Migration } from '../../src/mcp/settings.js';
import { mapForJest } from './helpers-jest.js';

function fileFor(project: Project, { node, module = '' }: Load): string {
  const extension = helperExtensionFor(fileOf(node));
  const wanted = join(dirname(fileOf(node)), module).replace(/\.[cm]?[jt]s$/, '') + extension;
  return resolverOf(project).resolve(fileOf(node), module) ?? wanted;
}

function render(helpers: readonly Helper[], file: string, style: Style, isNew: boolean): string {
  if (isTypeScript(file)) return helpers.map(({ comment, code }) => comment + code).join('\n\n');
  const functions = helpers.filter(({ isType }) => !isType);
  const code = functions.map(
    ({ comment, code: typed }) =>
      comment + toJavaScript(typed).replace(/^export /, style.modules === 'esm' ? '$&' : ''),
  );
  const list = `{ ${functions.map(({ name }) => name).join(', ')} }`;
  return [
    ...code,
    ...(style.modules === 'esm'
      ? []
      : [isNew ? `module.exports = ${list};` : `Object.assign(module.exports, ${list});`]),
  ].join('\n\n');
}

/** The helpers are written for a project with both majors of zod at hand. They have to use the project's own. */
function zodModuleFor(project: Project, file: string, module: string): string {
  const owner = project.packageOf(file);
  const used = [...packageUsesOf(project)(owner).modules.keys()].filter(isZod);
  if (module === 'zod') return used.includes('zod') ? module : (used.find((name) => /^zod\/v\d$/.test(name)) ?? module);
  const main = `zod/v${semver.major(zodOf(project, owner).version)}`;
  return module === main && (used.includes('zod') || !used.includes(module)) ? 'zod' : module;
}

/** A package that publishes its source file by file has to list the new one. */
function listInManifest(project: Project, file: string, importers: readonly string[]): Edit[] {
  const { dir, manifest } = project.packageOf(file);
  const listed: unknown = manifest['files'];
  const isListedByName = (other: string): boolean =>
    Array.isArray(listed) && listed.some((entry) => join(String(entry), '.') === relative(dir, other));
  if (!importers.some(isListedByName) || isListedByName(file)) return [];
  const files = new DataFiles(project.texts);
  files.get(join(dir, 'package.json')).set([], 'files', [...(listed as unknown[]), relative(dir, file)]);
  return files.edits();
}

function write(project: Project, file: string, loads: readonly Load[]): Observation[] {
  const existing = project.sources.get(file);
  if (existing && !isHelperModule(existing)) return [];
  const declared = new Set(existing ? scopesOf(existing).bindings.map(({ name }) => name) : []);
  const requested = loads.flatMap(({ node }) =>
    descendants(ts.isCallExpression(node) ? node.parent : node)
      .filter(ts.isIdentifier)
      .map(({ text }) => text),
  );
  const helpers = helpersFor(requested).filter(
    ({ name, isType }) => !declared.has(name) && (isTypeScript(file) || !isType),
  );
  if (existing && helpers.length === 0) return [];

  const example = existing ?? loads[0]!.node.getSourceFile();
  const code = restyle(render(helpers, file, styleOf(example), !existing), styleOf(example));
  const text = `${existing ? '' : `${HELPER_HEADER}\n`}\n${code}\n`.replaceAll('\n', lineEndingOf(example.text));
  const imports = helpers.flatMap((helper) => helper.imports).filter(({ typeOnly }) => isTypeScript(file) || !typeOnly);
  const end = existing?.text.length ?? 0;
  const fix: Fix = [
    { file, start: end, end, text },
    ...imports.map((wanted) => ({ ...wanted, file, module: zodModuleFor(project, file, wanted.module) })),
    ...(existing ? [] : mapForJest(project, file, loads)),
    ...listInManifest(
      project,
      file,
      loads.map(({ node }) => fileOf(node)),
    ),
  ];
  const names = unique(helpers.map(({ name }) => name).filter((name) => requested.includes(name))).map(
    (name) => `\`${name}\``,
  );
  const checksJavaScript =
    !isTypeScript(file) && hasCompilerFlag(project.texts, project.packageOf(file).dir, 'checkJs');
  return [
    fixed(
      { file, offset: 0 },
      'written',
      `This module holds the helpers that the migrated code uses: ${names.join(', ')}.`,
      fix,
    ),
    ...(checksJavaScript && !existing
      ? [
          manual(
            { file, offset: 0 },
            'untyped',
            'The project checks the types of its JavaScript, and these helpers have none. Add JSDoc types, or leave the file out of the check.',
          ),
        ]
      : []),
  ];
}

export const helpers: Migration = {
  id: 'helpers',
  role: 'always',
  run(project) {
    const loads = moduleGraphOf(project)
      .sources.flatMap(loadsOf)
      .filter(({ module, kind }) => kind === 'load' && module?.startsWith('.') && hasHelperName(module));
    return [...groupBy(loads, (load) => fileFor(project, load))].flatMap(([file, users]) =>
      write(project, file, users),
    );
  },
};
