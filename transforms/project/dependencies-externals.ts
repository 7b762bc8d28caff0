// A bundle that holds the SDK and leaves zod out gives the SDK the project's zod. Before 3.25 that has no `zod/v4`.
import semver from 'semver';
import type { DataFiles } from '../../src/engine/data-edits.js';
import { dependencyNames, isRecord, sectionsDeclaring } from '../../src/engine/manifest.js';
import { join } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { keyOf, literalText } from '../../src/engine/syntax/nodes.js';
import { nodesOf } from '../../src/engine/syntax/parse.js';
import { manual, type Observation } from '../../src/engine/transform.js';
import type { Package } from '../../src/engine/workspace.js';
import { SCOPE, V1 } from '../../src/mcp/sdk/routes.js';
import { zodOf } from '../../src/mcp/zod.js';
import { MESSAGES } from './dependencies-messages.js';

const ZOD_FLAG = /\s+--external[:= ](['"]?)zod\1(?=\s|$)/g;

/** These leave a package's `dependencies` out of the bundle, and put its `devDependencies` in. */
const BUNDLERS_BY_SECTION = ['tsdown', 'tsup'];

const lacksZod4 = (project: Project, home: Package): boolean => semver.lt(zodOf(project, home).version, '3.25.0');

/** Takes zod off the externals of each script that bundles the SDK. Returns the names of those scripts. */
export function bundleZod(project: Project, files: DataFiles, home: Package): string[] {
  const scripts = isRecord(home.manifest['scripts']) && lacksZod4(project, home) ? home.manifest['scripts'] : {};
  return Object.entries(scripts).flatMap(([name, script]) => {
    if (typeof script !== 'string' || script.includes(SCOPE) || /--packages[= ]external/.test(script)) return [];
    const bundling = script.replace(ZOD_FLAG, '');
    if (bundling === script) return [];
    files.get(join(home.dir, 'package.json')).set(['scripts'], name, bundling);
    return name;
  });
}

/** The same in a bundler's config, which is left to its owner. */
export function externalZodRemarks(project: Project, home: Package): Observation[] {
  if (!lacksZod4(project, home)) return [];
  const lists = [...project.sources.values()]
    .filter(({ fileName, text }) => project.packageOf(fileName) === home && /external/i.test(text))
    .flatMap(nodesOf)
    .filter(ts.isArrayLiteralExpression)
    .filter(({ elements }) => elements.some((element) => literalText(element) === 'zod'));
  const under = (key: RegExp): ts.Node[] => lists.filter(({ parent }) => key.test(keyOf(parent) ?? ''));
  const listed = under(/^externals?$/i).filter((list) => !list.getText().includes(SCOPE));
  const isLeftOutBySection =
    dependencyNames(home.manifest).some((name) => BUNDLERS_BY_SECTION.includes(name)) &&
    sectionsDeclaring(home.manifest, V1).join() === 'devDependencies' &&
    sectionsDeclaring(home.manifest, 'zod').includes('dependencies') &&
    under(/^noExternal$/).length === 0;
  const file = join(home.dir, 'package.json');
  const places = isLeftOutBySection ? [{ file, offset: project.texts.get(file)!.indexOf('"zod"') }] : listed;
  return places.map((at) => manual(at, MESSAGES['external-zod']()));
}
