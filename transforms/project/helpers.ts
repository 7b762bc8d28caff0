// Writes the helpers that the other transforms asked for into the file that uses them, or into one module.
import { helperExtensionFor } from '../../src/mcp/helper-imports.js';
import { helpersFor, type Helper } from '../../src/mcp/helper-library.js';
import { HELPER_HEADER, hasHelperName, isHelperModule } from '../../src/mcp/helper-module.js';
import { loadsOf, type Load } from '../../src/analysis/loads.js';
import { moduleGraphOf } from '../../src/mcp/module-graph.js';
import { resolverOf } from '../../src/analysis/resolve.js';
import { groupBy } from '../../src/engine/collections.js';
import { DataFiles } from '../../src/engine/data-edits.js';
import { lineEndingOf, type Edit } from '../../src/engine/edits.js';
import { defineMessages } from '../../src/engine/messages.js';
import { dirname, isTypeScript, join, relative } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { descendants, fileOf } from '../../src/engine/syntax/nodes.js';
import { restyle } from '../../src/engine/syntax/restyle.js';
import { scopesOf } from '../../src/engine/syntax/scopes.js';
import { styleOf, type Style } from '../../src/engine/syntax/style.js';
import { fixed, manual, type Fix, type Observation } from '../../src/engine/transform.js';
import { hasCompilerFlag } from '../../src/engine/tsconfig.js';
import type { Migration } from '../../src/mcp/settings.js';
import { importsFor } from './helpers-imports.js';
import { inline } from './helpers-inline.js';
import { mapForJest } from './helpers-jest.js';

const listed = (names: readonly string[]): string => names.map((name) => `\`${name}\``).join(', ');

const MESSAGES = defineMessages({
  written: (names: readonly string[]) => `This module holds the helpers that the migrated code uses: ${listed(names)}.`,
  inlined: (names: readonly string[]) => `This file holds the short helpers that it uses: ${listed(names)}.`,
  untyped:
    'The project checks the types of its JavaScript, and these helpers have none. Add JSDoc types, or leave the file out of the check.',
});

function fileFor(project: Project, { node, module = '' }: Load): string {
  const extension = helperExtensionFor(fileOf(node));
  const wanted = join(dirname(fileOf(node)), module).replace(/\.[cm]?[jt]s$/, '') + extension;
  return resolverOf(project).resolve(fileOf(node), module) ?? wanted;
}

function render(helpers: readonly Helper[], file: string, style: Style, isNew: boolean): string {
  if (isTypeScript(file)) return helpers.map(({ comment, code }) => comment + code).join('\n\n');
  const functions = helpers.filter(({ isType }) => !isType);
  const code = functions.map(
    ({ comment, javaScript }) => comment + javaScript.replace(/^export /, style.modules === 'esm' ? '$&' : ''),
  );
  const list = `{ ${functions.map(({ name }) => name).join(', ')} }`;
  return [
    ...code,
    ...(style.modules === 'esm'
      ? []
      : [isNew ? `module.exports = ${list};` : `Object.assign(module.exports, ${list});`]),
  ].join('\n\n');
}

/** A package that publishes its source file by file has to list the new one. */
function listInManifest(project: Project, file: string, importers: readonly string[]): Edit[] {
  const { dir, manifest } = project.packageOf(file);
  const published: unknown = manifest['files'];
  const isListedByName = (other: string): boolean =>
    Array.isArray(published) && published.some((entry) => join(String(entry), '.') === relative(dir, other));
  if (!importers.some(isListedByName) || isListedByName(file)) return [];
  const files = new DataFiles(project.texts);
  files.get(join(dir, 'package.json')).set([], 'files', [...(published as unknown[]), relative(dir, file)]);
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
  const end = existing?.text.length ?? 0;
  const fix: Fix = [
    { file, start: end, end, text },
    ...importsFor(project, file, helpers).map((wanted) => ({ ...wanted, file })),
    ...(existing ? [] : mapForJest(project, file, loads)),
    ...listInManifest(
      project,
      file,
      loads.map(({ node }) => fileOf(node)),
    ),
  ];
  const names = helpers.map(({ name }) => name).filter((name) => requested.includes(name));
  const checksJavaScript =
    !isTypeScript(file) && hasCompilerFlag(project.texts, project.packageOf(file).dir, 'checkJs');
  return [
    fixed({ file, offset: 0 }, MESSAGES.written(names), fix),
    ...(checksJavaScript && !existing ? [manual({ file, offset: 0 }, MESSAGES.untyped())] : []),
  ];
}

const loadsByModule = (project: Project): [file: string, loads: Load[]][] => [
  ...groupBy(
    moduleGraphOf(project)
      .sources.flatMap(loadsOf)
      .filter(({ module, kind }) => kind === 'load' && module?.startsWith('.') && hasHelperName(module)),
    (load) => fileFor(project, load),
  ),
];

export const helpers: Migration = {
  id: 'helpers',
  role: 'always',
  messages: MESSAGES,
  run: (project) =>
    loadsByModule(project).flatMap(([file, loads]) => {
      const sharesModule = project.texts.has(file) || loads.length > 1;
      const inlined = loads.map((load) => ({ load, found: inline(project, load, sharesModule) }));
      const rest = inlined.flatMap(({ load, found }) => (found ? [] : load));
      return [
        ...inlined.flatMap(({ load, found }) =>
          found ? fixed(load.node, MESSAGES.inlined(found.names), found.fix) : [],
        ),
        ...(rest.length > 0 ? write(project, file, rest) : []),
      ];
    }),
};

/** For a plan that must be the same for a file whether or not the other files are at hand. */
export const helpersInModule: Migration = {
  ...helpers,
  run: (project) => loadsByModule(project).flatMap(([file, loads]) => write(project, file, loads)),
};
