// Some helpers load modules of Node, which a package's entry for browsers cannot.
import { isHelperModule } from '../../src/mcp/helper-module.js';
import { loadsOf } from '../../src/analysis/loads.js';
import { moduleGraphOf } from '../../src/mcp/module-graph.js';
import { resolverOf } from '../../src/analysis/resolve.js';
import { unique } from '../../src/engine/collections.js';
import { isRecord } from '../../src/engine/manifest.js';
import { codeList, defineMessages } from '../../src/engine/messages.js';
import { basename, join } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { pastedRangeOf } from '../../src/engine/syntax/parse.js';
import { manual, type Observation } from '../../src/engine/transform.js';
import type { Package } from '../../src/engine/workspace.js';
import type { Migration } from '../../src/mcp/settings.js';

const MESSAGES = defineMessages({
  'node-modules': (helperFile: string, modules: readonly string[]) =>
    `This browser entry point now imports ${helperFile}, directly or not, and that file needs ${codeList(modules)}, which browsers do not have. Move the helpers that need them to a file that only Node loads, or give your bundler polyfills.`,
});

const FOR_BROWSERS = /^(browser|\.\/(web|browser))$/;

/** The targets under a `browser` field or condition, or under such a subpath. */
function targetsIn(value: unknown, isForBrowsers: boolean): string[] {
  if (typeof value === 'string') return isForBrowsers ? [value] : [];
  return Object.entries(isRecord(value) ? value : {}).flatMap(([key, inner]) =>
    targetsIn(inner, isForBrowsers || FOR_BROWSERS.test(key)),
  );
}

function inPackage(project: Project, { dir, manifest: { exports, browser } }: Package): Observation[] {
  const file = join(dir, 'package.json');
  const resolve = (target: string): string | undefined => resolverOf(project).resolve(file, target);
  // A package that is built in two formats has a config for each, and its main one does not place them.
  const entries = targetsIn({ exports, browser }, false)
    .map((target) => target.replace(/^(?!\.)/, './'))
    .flatMap((target) => resolve(target) ?? resolve(target.replace(/^\.\/\w+\/(esm|cjs)\//, './src/')) ?? []);
  return unique(entries).flatMap((entry) =>
    [...moduleGraphOf(project).reach(entry)].flatMap((reached) => {
      const source = project.sources.get(reached);
      if (!source || !(isHelperModule(source) || pastedRangeOf(source))) return [];
      const added = loadsOf(source)
        .flatMap(({ module }) => (module?.startsWith('node:') ? module : []))
        .filter((module) => !project.original.get(reached)?.includes(module));
      if (added.length === 0) return [];
      return manual({ file: entry, offset: 0 }, MESSAGES['node-modules'](basename(reached), added));
    }),
  );
}

export const browserEntry: Migration = {
  id: 'browser-entry',
  after: ['dependencies'],
  messages: MESSAGES,
  run: (project) => project.packages.filter(({ selected }) => selected).flatMap((owner) => inPackage(project, owner)),
};
