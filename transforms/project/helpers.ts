// Writes the helpers that the other transforms asked for into the file that uses them, or into one module.

import { loadsOf, type Load } from '../../src/analysis/loads.js';
import { resolverOf } from '../../src/analysis/resolve.js';
import { groupBy, unique } from '../../src/engine/collections.js';
import { lineEndingOf, type Edit } from '../../src/engine/edits.js';
import { dirname, join } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import type { ts } from '../../src/engine/syntax/compiler.js';
import { fileOf } from '../../src/engine/syntax/nodes.js';
import { pastedRangeOf } from '../../src/engine/syntax/parse.js';
import { restyle } from '../../src/engine/syntax/restyle.js';
import { insertAt, replace } from '../../src/engine/syntax/rewrite.js';
import { styleOf } from '../../src/engine/syntax/style.js';
import { fixed, manual, type Fix, type Observation } from '../../src/engine/transform.js';
import { shown } from '../../src/engine/workspace.js';
import { copiesIn } from '../../src/mcp/helper-copies.js';
import { helperExtensionFor } from '../../src/mcp/helper-home.js';
import { inlinedHelpersOf } from '../../src/mcp/helper-inlined.js';
import type { Helper } from '../../src/mcp/helper-library.js';
import { hasHelperName, isHelperModule } from '../../src/mcp/helper-module.js';
import { moduleGraphOf } from '../../src/mcp/module-graph.js';
import type { Migration } from '../../src/mcp/settings.js';
import { headerFor } from './helpers-header.js';
import { moduleImportsFor } from './helpers-imports.js';
import { inline, requestOf, useOwnCopies } from './helpers-inline.js';
import { mapForJest } from './helpers-jest.js';
import { listInManifest } from './helpers-manifest.js';
import { MESSAGES } from './helpers-messages.js';
import { isBare, removeBare } from './helpers-needs.js';
import { belongsInFile, copierOf, isStateful, type WantedModule } from './helpers-placement.js';
import { namesLoadedBy, optionsPassedTo, selectHelpers } from './helpers-selection.js';
import { codeOf, declarationsFor, destinationIn, isExported, textOf, type Destination } from './helpers-text.js';

function fileFor(project: Project, { node, module = '' }: Load): string {
  const extension = helperExtensionFor(fileOf(node));
  const wanted = join(dirname(fileOf(node)), module).replace(/\.[cm]?[jt]s$/, '') + extension;
  return resolverOf(project).resolve(fileOf(node), module) ?? wanted;
}

function render(destination: Destination, helpers: readonly Helper[], isNew: boolean): string {
  const list = `{ ${helpers.flatMap(({ name, isType }) => (isType ? [] : name)).join(', ')} }`;
  const exports = isNew ? `module.exports = ${list};` : `Object.assign(module.exports, ${list});`;
  const needsList = styleOf(destination.example).modules === 'commonjs' && helpers.some(({ isType }) => !isType);
  return [...helpers.map((helper) => textOf(destination, helper)), ...(needsList ? [exports] : [])].join('\n\n');
}

/** For the helpers that only the module itself has used so far. */
function exportEdits(module: ts.SourceFile, requested: readonly string[], replaced: readonly ts.Node[]): Edit[] {
  const copies = styleOf(module).modules === 'esm' ? [...copiesIn(module).values()] : [];
  return copies
    .filter(({ name }) => requested.includes(name))
    .flatMap(({ statements }) => statements)
    .filter((statement) => !isExported(statement) && !replaced.includes(statement))
    .map((statement) => insertAt(statement, statement.getStart(), 'export '));
}

/** What keeps a new module from working, which no rewrite of ours can repair. */
function problemsOf(project: Project, module: WantedModule, helpers: readonly Helper[]): Observation[] {
  const { file, loads } = module;
  const copier = project.texts.has(file) ? undefined : copierOf(project, module);
  const graph = moduleGraphOf(project);
  const related = unique(loads.flatMap(({ node }) => graph.groupOf(fileOf(node)))).flatMap(
    (other) => project.sources.get(other) ?? [],
  );
  const duplicates = helpers
    .filter(isStateful)
    .flatMap(({ name }) =>
      related
        .filter((source) => inlinedHelpersOf(source).has(name))
        .map(({ fileName }) => MESSAGES['second-copy'](name, shown(project, fileName))),
    );
  return [
    ...(copier ? [manual({ file: copier, offset: 0 }, MESSAGES['not-copied'](shown(project, file)))] : []),
    ...duplicates.map((message) => manual({ file, offset: 0 }, message)),
  ];
}

function write(project: Project, { file, loads }: WantedModule): Observation[] {
  const existing = project.sources.get(file);
  if (existing && !isHelperModule(existing)) return [];
  // JavaScript keeps the import of a helper whose call an earlier step took out again.
  if (!existing && loads.every(isBare))
    return loads.map((load) => fixed(load.node, MESSAGES.removed([load.module!]), [removeBare(load)]));
  const loaded = loads.flatMap(namesLoadedBy);
  const requested = loaded.map(({ text }) => text);
  const { missing, outdated, edited } = selectHelpers(requested, optionsPassedTo(loaded), existing);
  const example = existing ?? loads[0]!.node.getSourceFile();
  const destination = { project, file, example, loaded: [...requested, ...destinationIn(project, example).loaded] };
  const updated = outdated.map(({ helper }) => helper);
  const helpers = declarationsFor(destination, [...missing, ...updated]).filter((helper) => !updated.includes(helper));
  const conflicts = edited.map(({ name, copy, options }) => manual(copy, MESSAGES.edited(name, options)));
  const exports = existing
    ? exportEdits(
        existing,
        requested,
        outdated.map(({ copy }) => copy),
      )
    : [];
  if (existing && helpers.length + outdated.length + exports.length === 0) return conflicts;

  const style = styleOf(example);
  const code = helpers.length > 0 ? `\n${restyle(render(destination, helpers, !existing), style)}\n` : '';
  const text = `${existing ? '' : headerFor(project, file, code)}${code}`.replaceAll('\n', lineEndingOf(example.text));
  const end = existing?.text.length ?? 0;
  const fix: Fix = [
    { file, start: end, end, text },
    ...outdated.map(({ copy, helper }) => replace(copy, restyle(codeOf(destination, helper), style))),
    ...exports,
    ...moduleImportsFor(project, file, [...helpers, ...updated]),
    ...(existing ? [] : mapForJest(project, file, loads)),
    ...listInManifest(
      project,
      file,
      loads.map(({ node }) => fileOf(node)),
    ),
  ];
  const names = [...helpers.filter(({ name }) => requested.includes(name)), ...updated].map(({ name }) => name);
  return [
    fixed({ file, offset: 0 }, MESSAGES.written(names.length > 0 ? names : unique(requested)), fix),
    ...conflicts,
    ...problemsOf(project, { file, loads }, helpers),
  ];
}

function wantedModulesOf(project: Project): WantedModule[] {
  const loads = moduleGraphOf(project)
    .sources.flatMap(loadsOf)
    .filter(({ module, kind }) => kind === 'load' && module?.startsWith('.') && hasHelperName(module));
  return [...groupBy(loads, (load) => fileFor(project, load))].map(([file, same]) => ({ file, loads: same }));
}

/** Undefined where what `load` asks for belongs in the module. */
function placeInFile(
  project: Project,
  load: Load,
  module: WantedModule,
  all: readonly WantedModule[],
): Observation[] | undefined {
  const request = requestOf(load);
  if (!request || request.names.length === 0) return undefined;
  const held = useOwnCopies(request);
  if (held) return [held];
  return belongsInFile(project, request, module, all) ? inline(project, load.node.getSourceFile(), request) : undefined;
}

export const helpers: Migration = {
  id: 'helpers',
  role: 'always',
  servesOtherFiles: true,
  messages: MESSAGES,
  run(project) {
    const modules = wantedModulesOf(project);
    const asking = modules.flatMap(({ loads }) => loads.map(({ node }) => node.getSourceFile()));
    const holding = moduleGraphOf(project).sources.filter(
      (source) => pastedRangeOf(source) && !asking.includes(source),
    );
    return [
      ...holding.flatMap((source) => inline(project, source) ?? []),
      ...modules.flatMap((module) => {
        const placed = module.loads.map((load) => placeInFile(project, load, module, modules));
        const loads = module.loads.filter((_, index) => !placed[index]);
        return [
          ...placed.flatMap((found) => found ?? []),
          ...(loads.length > 0 ? write(project, { ...module, loads }) : []),
        ];
      }),
    ];
  },
};

/** For a plan that must be the same for a file whether or not the other files are at hand. */
export const helpersInModule: Migration = {
  ...helpers,
  run: (project) => wantedModulesOf(project).flatMap((module) => write(project, module)),
};
