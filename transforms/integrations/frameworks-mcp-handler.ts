// Routes on `mcp-handler` 1, or on `@vercel/mcp-adapter`, move to `mcp-handler` 2.
import type { Tie } from './facts/lifetime.js';
import { handlerRouteOf, handlerTiesOf, sharedSetUpOf, sseSwitchOf, type HandlerRoute } from './facts/mcp-handler.js';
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
function sharing({ project }: Program, { node }: Load, home: Package): Tie[] {
  const stuck = filesMovingWith(project, fileOf(node)).find(
    (file) => !project.sources.has(file) || !project.packageOf(file).selected,
  );
  const message = stuck
    ? `${shown(project, stuck)} has the same \`${MCP_HANDLER}\`, and is not part of this run. Migrate the two together.`
    : `There is no package.json in which to upgrade \`${MCP_HANDLER}\`. Run this in the whole package.`;
  return stuck || !project.texts.has(join(home.dir, 'package.json'))
    ? [{ node, reason: 'shared-release', message }]
    : [];
}

function sse(route: HandlerRoute): Move {
  const node = sseSwitchOf(route);
  const lost = '`mcp-handler` 2 has no HTTP+SSE';
  if (node === route.call) {
    const message = `${lost}. This route served it wherever REDIS_URL or KV_URL is set. If one is, move those clients to \`/mcp\` before you deploy.`;
    return { ties: [], observations: [manual(node, 'sse-dropped', message)] };
  }
  const message = `${lost}, which this route serves through Redis. Once no client needs it, set \`disableSse: true\` and run again.`;
  return { ties: node ? [{ node, reason: 'sse', message }] : [], observations: [] };
}

function events({ config }: HandlerRoute): Observation[] {
  const listener = config?.get('onEvent');
  const message =
    '`onEvent` now also gets `REQUEST_RECEIVED`, with the body of the request, and gets `REQUEST_COMPLETED` when the answer starts.';
  return listener ? [review(listener, 'events', message)] : [];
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
  const ties = [
    ...[...homes].flatMap(([home, load]) => sharing(program, load, home)),
    ...routes.flatMap((route) => handlerTiesOf(program, route)),
    ...streams.flatMap((found) => found.ties),
  ];
  if (routes.some(({ config }) => !config)) return { ties, observations: [] };
  const fix = [
    ...[...homes.keys()].flatMap((home) => upgraded(project, home)),
    ...loads
      .filter(({ module }) => module !== MCP_HANDLER)
      .map(({ specifier }) => replaceString(specifier, MCP_HANDLER)),
    ...routes.flatMap((route) => withTwoArguments(program, route)),
  ];
  const observations = [
    fixed(
      at,
      'upgraded',
      `\`${MCP_HANDLER}\` is now at ${RANGE}, which serves both eras, and answers at the same path.`,
      fix,
    ),
    ...streams.flatMap((found) => found.observations),
    ...routes.flatMap((route) => [...events(route), ...repeatedReads(program, sharedSetUpOf(program, route))]),
  ];
  return { ties, observations };
}
