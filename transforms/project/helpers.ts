// Writes the helpers that the other transforms asked for into the file that uses them, or into one module.
import { hasCompilerFlag } from '../../src/analysis/compiler/builds.js';
import { loadsOf, type Load } from '../../src/analysis/loads.js';
import { resolverOf } from '../../src/analysis/resolve.js';
import { groupBy } from '../../src/engine/collections.js';
import { lineEndingOf } from '../../src/engine/edits.js';
import { dirname, isTypeScript, join } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { fileOf } from '../../src/engine/syntax/nodes.js';
import { restyle } from '../../src/engine/syntax/restyle.js';
import { replace } from '../../src/engine/syntax/rewrite.js';
import { styleOf, type Style } from '../../src/engine/syntax/style.js';
import { fixed, manual, type Fix, type Observation } from '../../src/engine/transform.js';
import { helperExtensionFor } from '../../src/mcp/helper-imports.js';
import type { Helper } from '../../src/mcp/helper-library.js';
import { HELPER_HEADER, hasHelperName, isHelperModule } from '../../src/mcp/helper-module.js';
import { moduleGraphOf } from '../../src/mcp/module-graph.js';
import type { Migration } from '../../src/mcp/settings.js';
import { moduleImportsFor } from './helpers-imports.js';
import { inline } from './helpers-inline.js';
import { mapForJest } from './helpers-jest.js';
import { listInManifest } from './helpers-manifest.js';
import { MESSAGES } from './helpers-messages.js';
import { isBare, removeBare } from './helpers-needs.js';
import { codeOf, namesLoadedBy, optionsPassedBy, selectHelpers } from './helpers-selection.js';

function fileFor(project: Project, { node, module = '' }: Load): string {
  const extension = helperExtensionFor(fileOf(node));
  const wanted = join(dirname(fileOf(node)), module).replace(/\.[cm]?[jt]s$/, '') + extension;
  return resolverOf(project).resolve(fileOf(node), module) ?? wanted;
}

function render(helpers: readonly Helper[], file: string, style: Style, isNew: boolean): string {
  const code = helpers.map((helper) => helper.comment + codeOf(helper, file, style));
  const list = `{ ${helpers.map(({ name }) => name).join(', ')} }`;
  const exports = isNew ? `module.exports = ${list};` : `Object.assign(module.exports, ${list});`;
  return [...code, ...(isTypeScript(file) || style.modules === 'esm' ? [] : [exports])].join('\n\n');
}

function write(project: Project, file: string, loads: readonly Load[]): Observation[] {
  const existing = project.sources.get(file);
  if (existing && !isHelperModule(existing)) return [];
  // JavaScript keeps the import of a helper whose call an earlier step took out again.
  if (!existing && loads.every(isBare))
    return loads.map((load) => fixed(load.node, MESSAGES.removed([load.module!]), [removeBare(load)]));
  const requested = loads.flatMap(namesLoadedBy).map(({ text }) => text);
  const { missing, outdated, edited } = selectHelpers(requested, optionsPassedBy(loads), existing);
  const helpers = missing.filter(({ isType }) => isTypeScript(file) || !isType);
  const conflicts = edited.map(({ name, copy, options }) => manual(copy, MESSAGES.edited(name, options)));
  if (existing && helpers.length + outdated.length === 0) return conflicts;

  const example = existing ?? loads[0]!.node.getSourceFile();
  const style = styleOf(example);
  const code = helpers.length > 0 ? `\n${restyle(render(helpers, file, style, !existing), style)}\n` : '';
  const text = `${existing ? '' : `${HELPER_HEADER}\n`}${code}`.replaceAll('\n', lineEndingOf(example.text));
  const updated = outdated.map(({ helper }) => helper);
  const end = existing?.text.length ?? 0;
  const fix: Fix = [
    { file, start: end, end, text },
    ...outdated.map(({ copy, helper }) => replace(copy, restyle(codeOf(helper, file, style), style))),
    ...moduleImportsFor(project, file, [...helpers, ...updated]),
    ...(existing ? [] : mapForJest(project, file, loads)),
    ...listInManifest(
      project,
      file,
      loads.map(({ node }) => fileOf(node)),
    ),
  ];
  const names = [...helpers.filter(({ name }) => requested.includes(name)), ...updated].map(({ name }) => name);
  const checksJavaScript = !isTypeScript(file) && hasCompilerFlag(project, file, 'checkJs');
  return [
    fixed({ file, offset: 0 }, MESSAGES.written(names), fix),
    ...conflicts,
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
