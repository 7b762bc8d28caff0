// Routes on `mcp-handler` 1, or on `@vercel/mcp-adapter`, move to `mcp-handler` 2.
import { actsOnAnyEvent } from './facts/event-listener.js';
import type { Blocker } from './facts/lifetime.js';
import {
  handlerRouteOf,
  handlerBlockersOf,
  sharedSetUpOf,
  sseSwitchOf,
  type HandlerRoute,
} from './facts/mcp-handler.js';
import { filesMovingWith, mcpHandlerHomeOf } from '../../src/mcp/sdk/framework-releases.js';
import type { Load } from '../../src/analysis/loads.js';
import type { Program } from '../../src/mcp/program.js';
import { MCP_ADAPTER, MCP_HANDLER } from '../../src/mcp/sdk/frameworks.js';
import { hostedServersOf } from '../../src/mcp/serving.js';
import { catalogOf, specifierIn } from '../../src/analysis/versions.js';
import { DataFiles } from '../../src/engine/data-edits.js';
import type { Edit } from '../../src/engine/edits.js';
import { sectionsDeclaring } from '../../src/engine/manifest.js';
import { join } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { fileOf } from '../../src/engine/syntax/nodes.js';
import { replaceString } from '../../src/engine/syntax/rewrite.js';
import { fixed, manual, review, type Observation } from '../../src/engine/transform.js';
import { shown, type Package } from '../../src/engine/workspace.js';
import type { Settings } from '../../src/mcp/settings.js';
import { withTwoArguments } from './frameworks-mcp-handler-call.js';
import { repeatedReads, type Move } from './frameworks-move.js';
import { MESSAGES } from './frameworks-messages.js';

/** The release that the migration is tested against. */
const RANGE = '^2.4.0';

/** A catalog that other packages use stays as it is, for they may not be moving. */
function upgraded(project: Project, home: Package): Edit[] {
  const files = new DataFiles(project.texts);
  const manifest = files.get(join(home.dir, 'package.json'));
  const specifier = specifierIn(home, MCP_HANDLER) ?? '';
  const isShared = project.packages.some((other) => other !== home && specifierIn(other, MCP_HANDLER) === specifier);
  const catalog = isShared ? undefined : catalogOf(project, home, specifier);
  const sections = [MCP_HANDLER, MCP_ADAPTER].flatMap((name) => sectionsDeclaring(home.manifest, name));
  if (catalog) files.get(catalog.file).set(catalog.path, MCP_HANDLER, RANGE);
  else
    for (const section of sections.length > 0 ? sections : ['dependencies'])
      manifest.set([section], MCP_HANDLER, RANGE);
  for (const section of sections) manifest.remove([section], MCP_ADAPTER);
  return files.edits();
}

/** The version is the manifest's, so every file that loads it has to be able to move. */
function sharedReleaseBlockers({ project }: Program, { node }: Load, home: Package): Blocker[] {
  const stuck = filesMovingWith(project, fileOf(node)).find(
    (file) => !project.sources.has(file) || !project.packageOf(file).selected,
  );
  return stuck || !project.texts.has(join(home.dir, 'package.json'))
    ? [{ node, message: MESSAGES['shared-release'](stuck && shown(project, stuck)) }]
    : [];
}

function sse(route: HandlerRoute): Move {
  const node = sseSwitchOf(route);
  if (node === route.call) return { blockers: [], observations: [manual(node, MESSAGES['sse-dropped']())] };
  return { blockers: node ? [{ node, message: MESSAGES.sse() }] : [], observations: [] };
}

function events(program: Program, { config }: HandlerRoute): Observation[] {
  const listener = config?.get('onEvent');
  return listener ? [(actsOnAnyEvent(program, listener) ? manual : review)(listener, MESSAGES.events())] : [];
}

/** `loads` are those of one group of files. */
export function moveMcpHandler(program: Program, loads: readonly Load[], { legacy }: Settings): Move {
  const { project } = program;
  const at = loads[0]!.node;
  const homes = new Map(loads.map((load) => [mcpHandlerHomeOf(project, fileOf(load.node)), load]));
  const routes = hostedServersOf(program)
    .filter(({ node }) => program.inGroupOf(at, node!))
    .map((server) => handlerRouteOf(program, server));
  const streams = legacy === 'keep' ? routes.map(sse) : [];
  const blockers = [
    ...[...homes].flatMap(([home, load]) => sharedReleaseBlockers(program, load, home)),
    ...routes.flatMap((route) => handlerBlockersOf(program, route)),
    ...streams.flatMap((found) => found.blockers),
  ];
  if (routes.some(({ config }) => !config)) return { blockers, observations: [] };
  const fix = [
    ...[...homes.keys()].flatMap((home) => upgraded(project, home)),
    ...loads
      .filter(({ module }) => module !== MCP_HANDLER)
      .map(({ specifier }) => replaceString(specifier, MCP_HANDLER)),
    ...routes.flatMap((route) => withTwoArguments(program, route)),
  ];
  const observations = [
    fixed(at, MESSAGES.upgraded(RANGE), fix),
    ...streams.flatMap((found) => found.observations),
    ...routes.flatMap((route) => [...events(program, route), ...repeatedReads(program, sharedSetUpOf(program, route))]),
  ];
  return { blockers, observations };
}
