// The one module of helpers that a server's files share. The helpers note there which requests are a new client's.
import { dirname, join, relative } from '../../../src/engine/paths.js';
import type { ts } from '../../../src/engine/syntax/compiler.js';
import { requestImport, type ImportRequest } from '../../../src/engine/syntax/imports.js';
import { fileOf } from '../../../src/engine/syntax/nodes.js';
import { helperExtensionFor } from '../../../src/mcp/helper-home.js';
import { helperSpecifierFor } from '../../../src/mcp/helper-imports.js';
import { isWeb } from './entries.js';
import type { RawServer } from './servers.js';

const EXTENSION = /\.[cm]?[jt]s$/;

/** Without its extension. It is the module of the dispatch, which each entry loads, if the file of `near` can load that. */
function modulePathFor({ program: { project }, place, http, stdin }: RawServer, near: ts.Node): string {
  const [own, dispatch] = [fileOf(near), fileOf(place)];
  // Node's helpers must not get into the build of another platform.
  const isOnlyStdio = stdin.some((node) => fileOf(node) === own) && !http.some(({ site }) => fileOf(site) === own);
  const isForOnePlatform = !isOnlyStdio && new Set(http.map(isWeb)).size === 1;
  const canShare =
    isForOnePlatform &&
    project.packageOf(own) === project.packageOf(dispatch) &&
    helperExtensionFor(own) === helperExtensionFor(dispatch);
  const source = (canShare ? place : near).getSourceFile();
  return join(dirname(source.fileName), helperSpecifierFor(project, source).replace(EXTENSION, ''));
}

/** Whether helpers that are called at these places get to know of each other's requests. */
export const shareHelperModule = (server: RawServer, places: readonly ts.Node[]): boolean =>
  new Set(places.map((place) => modulePathFor(server, place) + helperExtensionFor(fileOf(place)))).size <= 1;

export function requestServerHelper(server: RawServer, near: ts.Node, name: string, typeOnly = false): ImportRequest {
  const path = relative(dirname(fileOf(near)), modulePathFor(server, near));
  const extension = EXTENSION.exec(helperSpecifierFor(server.program.project, near.getSourceFile()))?.[0] ?? '';
  return requestImport(near, `${path.startsWith('../') ? '' : './'}${path}${extension}`, name, typeOnly);
}
