// A server that a route builds from nothing of the request gets a function, which one handler can call for all requests.
import { areVisibleAt, freeNamesIn } from '../../../src/analysis/visibility.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { carry, closeGaps, topOf } from '../../../src/engine/syntax/gather.js';
import { contains, descendants, inTypeScript, unwrap } from '../../../src/engine/syntax/nodes.js';
import { endWithComments, insertAt, replaceRange, verbatimLines } from '../../../src/engine/syntax/rewrite.js';
import { bindingOf, usesArguments } from '../../../src/engine/syntax/scopes.js';
import { indentOf, startsLine, styleAt } from '../../../src/engine/syntax/style.js';
import { fixed, type Fix } from '../../../src/engine/transform.js';
import { isJump } from '../../../src/mcp/origins.js';
import { programOf } from '../../../src/mcp/program.js';
import type { Connection } from '../../../src/mcp/serving.js';
import type { Migration } from '../../../src/mcp/settings.js';
import { awaits } from '../../stdio/facts/movable.js';
import { statementOf } from '../../stdio/facts/start-up.js';
import { migratableHostsOf } from '../facts/blockers.js';
import { endpointsToMigrateOf, hostsOf, type Endpoint, type Host } from '../facts/endpoints.js';
import { isNeverAssigned, sharedPlaceOf } from './facts/builds.js';
import { closeStatementAt } from './facts/replaceable.js';
import { namer } from './handler-code.js';
import { MESSAGES } from './http-host-messages.js';

interface InlineBuild {
  steps: ts.Statement[];
  server: ts.Identifier;
  construction: ts.NewExpression;
  place: ts.Statement;
}

/** The statements from `const server = new McpServer()` to its last registration, if they can stand outside the route. */
function inlineBuildOf(host: Host, endpoint: Endpoint, { receiver, call }: Connection): InlineBuild | undefined {
  const server = unwrap(receiver);
  const { declarations: [declaration] = [], references = [] } = bindingOf(server) ?? {};
  const construction = declaration && ts.isVariableDeclaration(declaration) ? declaration.initializer : undefined;
  if (!construction || !ts.isNewExpression(construction) || !isNeverAssigned(server)) return undefined;
  const first = statementOf(construction);
  const setUps = references.filter((use) => use !== server && !closeStatementAt(host, use));
  const end = Math.max(first.end, ...setUps.map((use) => use.end));
  const steps = (first.parent as ts.Block).statements.filter(({ pos }) => first.pos <= pos && pos < end);
  const isInside = (node: ts.Node): boolean => steps.some((step) => contains(step, node));
  const taken = steps.flatMap(freeNamesIn).filter((name) => !bindingOf(name)?.declarations.some(isInside));
  const isUsedLater = (node: ts.Node): boolean =>
    bindingOf(node) !== bindingOf(server) &&
    (bindingOf(node)?.declarations.some(isInside) ?? false) &&
    !bindingOf(node)!.references.every(isInside);
  const place = endpoint.setUp!.nodes.has(first) ? sharedPlaceOf(endpoint, first, taken) : undefined;
  const canMove =
    place &&
    !ts.isClassLike(place) &&
    !isInside(call) &&
    setUps.every(isInside) &&
    steps.every((step) => startsLine(step) && !usesArguments(step) && !descendants(step, true).some(isJump)) &&
    !steps.flatMap((step) => descendants(step)).some(isUsedLater) &&
    areVisibleAt(taken, place, true) &&
    indentOf(first).startsWith(indentOf(place) + styleAt(first).indent);
  return canMove ? { steps, server: server as ts.Identifier, construction, place } : undefined;
}

function lift({ steps, server, construction, place }: InlineBuild, name: string): Fix {
  const source = place.getSourceFile();
  const { indent, semicolon } = styleAt(place);
  const [first, last, outer] = [steps[0]!, steps.at(-1)!, indentOf(place)];
  const excess = indentOf(first).slice(outer.length + indent.length);
  const outdents = steps.flatMap((step) =>
    Array.from(source.text.slice(topOf(step), step.end).matchAll(/^/gm), ({ index }) => topOf(step) + index)
      .filter((line) => excess !== '' && source.text.startsWith(excess, line) && !verbatimLines(source).has(line))
      .map((line) => replaceRange(step, line, line + excess.length, '')),
  );
  const isAsync = awaits(steps);
  const made = construction.expression.getText();
  const type = inTypeScript(place) && !construction.typeArguments ? `: ${isAsync ? `Promise<${made}>` : made}` : '';
  const top = topOf(place);
  return [
    insertAt(place, top, `${outer}${isAsync ? 'async ' : ''}function ${name}()${type} {`),
    ...carry(steps, top, ''),
    ...outdents,
    insertAt(place, top, `\n${outer}${indent}return ${server.text}${semicolon}\n${outer}}\n\n`),
    ...closeGaps(steps.slice(0, -1)),
    insertAt(
      last,
      endWithComments(last),
      `${indentOf(first)}const ${server.text} = ${isAsync ? 'await ' : ''}${name}()${semicolon}`,
    ),
  ];
}

export const routeFactory: Migration = {
  id: 'http-host',
  step: 'route-factory',
  after: ['handshake-handlers'],
  messages: MESSAGES,
  run(project, settings) {
    const nameFor = namer();
    const program = programOf(project);
    return hostsOf(program).flatMap((host) =>
      endpointsToMigrateOf(host)
        .filter(({ setUp, isMigrated }) => setUp && !isMigrated)
        .flatMap((endpoint) =>
          endpoint.connections.flatMap((connection) => inlineBuildOf(host, endpoint, connection) ?? []),
        )
        .filter(() => migratableHostsOf(program, settings).includes(host))
        .map((build) => {
          const name = nameFor(build.place, 'createServer', 'buildServer');
          return fixed(build.construction, MESSAGES.factory(name), lift(build, name));
        }),
    );
  },
};
