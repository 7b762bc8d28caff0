// A 2026-07-28 client is told how long it may cache each list. By default, the SDK lets it cache none.
import type { Value } from '../../src/analysis/flow/cells.js';
import { hasOption } from '../../src/analysis/sources.js';
import { unique } from '../../src/engine/collections.js';
import type { Edit } from '../../src/engine/edits.js';
import { defineMessages } from '../../src/engine/messages.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { excerpt, fileOf, invocationOf, keyOf, methodCall, type Invocation } from '../../src/engine/syntax/nodes.js';
import { appendMembers, insertAt, wrap } from '../../src/engine/syntax/rewrite.js';
import { bindingOf } from '../../src/engine/syntax/scopes.js';
import { block, indentOf, quoted, startsLine, styleAt, type Style } from '../../src/engine/syntax/style.js';
import { fixed, review, type Observation } from '../../src/engine/transform.js';
import { stabilitiesOf, type Stability } from '../../src/mcp/catalogue.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { hostedFilesOf } from '../../src/mcp/sdk/hosted.js';
import { plansOf } from '../../src/mcp/server-plan.js';
import { addServingArgument } from '../../src/mcp/serving-site.js';
import { connectionsOf, constructionsOf, isHttpTransport, pinnedEntriesOf, serversIn } from '../../src/mcp/serving.js';
import type { Migration, Settings } from '../../src/mcp/settings.js';
import { mayBeGuarded } from '../http/facts/exposure.js';

const MESSAGES = defineMessages({
  hints: (changing: readonly string[]) =>
    `\`cacheHints\` now tells 2026-07-28 clients how long they may cache each list.${changing.length > 0 ? ` They may not cache ${changing.join(' and ')}, which can change while the server runs.` : ''}`,
  'hidden-options': (call: ts.Node) =>
    `\`mcp-migrate\` could not add \`cacheHints\` to ${excerpt(call)}, because its options are not written out. Add them yourself, or clients will not cache the server's lists.`,
});

export function hintFor(
  stability: Stability,
  isGuarded: boolean,
  { ttlMs, cacheScope }: Settings,
  style: Style,
): string {
  const scope = cacheScope ?? (stability === 'fixed' && !isGuarded ? 'public' : 'private');
  return `{ ttlMs: ${stability === 'changing' ? 0 : ttlMs}, cacheScope: ${quoted(style, scope)} }`;
}

/** Adds a member to a call's second argument, which may be missing, an object literal or a variable. */
function addOption(call: Invocation, member: string): Edit[] {
  const [info, options] = call.arguments!;
  const style = styleAt(call);
  const indented = (text: string, near: ts.Node): string => text.replaceAll('\n', `\n${indentOf(near)}`);
  if (!options)
    return startsLine(info!)
      ? appendMembers(call, call.arguments!, [block([member], style)])
      : [insertAt(call, info!.end, indented(`, ${block([member], style)}`, call))];
  if (!ts.isObjectLiteralExpression(options))
    return wrap(
      options,
      indented(`{\n${style.indent}...`, options),
      indented(`,${block([member], style).slice(1)}`, options),
    );
  const { properties } = options;
  if (properties[0] && startsLine(properties.at(-1)!)) return appendMembers(options, properties, [member]);
  // A one-line object is opened up, with a line for each member.
  const line = `\n${indentOf(options)}${style.indent}`;
  const blanksBefore = (offset: number, text: string): Edit => ({
    file: fileOf(call),
    start: offset - /[ \t]*$/.exec(call.getSourceFile().text.slice(Math.max(0, offset - 40), offset))![0].length,
    end: offset,
    text,
  });
  const separator = properties.length > 0 && !properties.hasTrailingComma ? ',' : '';
  return [
    ...properties.map((property) => blanksBefore(property.getStart(), line)),
    blanksBefore(options.end - 1, separator + indented(block([member], style).slice(1, -1), options)),
  ];
}

/** Whether a mock stands in for the class in a test, or gets all the arguments of a fake class's constructor. */
function recordsConstruction(subject: ts.Node, className: string): boolean {
  return (bindingOf(subject)?.references ?? []).some((use) => {
    const member = ts.findAncestor(use, (outer) => ts.isPropertyAssignment(outer) && keyOf(outer) === className);
    const passesAll =
      invocationOf(use)?.arguments?.some(ts.isSpreadElement) && !ts.findAncestor(use, ts.isMethodDeclaration);
    return member !== undefined && (use.parent === member || passesAll);
  });
}

/** `expect(Server).toHaveBeenCalledWith(info, options)` has to allow for the new option. */
function expectations(program: Program, construction: Invocation): Edit[] {
  const name = program.sdkNameOf(construction.expression);
  return program.invocations.flatMap((call) => {
    const matcher = methodCall(call);
    const subject = matcher && ts.isCallExpression(matcher.receiver) ? matcher.receiver.arguments[0] : undefined;
    if (
      !name ||
      !subject ||
      !/CalledWith$/.test(matcher!.name) ||
      (program.sdkNameOf(subject) !== name && !recordsConstruction(subject, name)) ||
      !program.graph.reach(fileOf(call)).has(fileOf(construction))
    )
      return [];
    const [info, options] = matcher!.call.arguments;
    return info && !/^expect\./.test(options?.getText() ?? '') && !options?.getText().includes('cacheHints')
      ? addOption(matcher!.call, 'cacheHints: expect.any(Object)')
      : [];
  });
}

function migrate(
  program: Program,
  settings: Settings,
  isWanted: (server: Value) => boolean = () => true,
): Observation[] {
  const entries = [...plansOf(program).map(({ entry }) => entry), ...pinnedEntriesOf(program)];
  // Release 0.1 gave the hints of a shared server to `standInFor`.
  const hinted = program.callsOfFunction('standInFor').flatMap((call) => serversIn(program, call));
  const unhinted = unique(entries.flatMap(({ servers }) => servers)).filter(
    (server) => !hinted.includes(server) && isWanted(server),
  );
  return unhinted.flatMap((server) => {
    const own = entries.filter(({ servers }) => servers.includes(server));
    const stabilities = stabilitiesOf(program, server, entries);
    const isRemote =
      own.some(({ isHttp }) => isHttp) ||
      connectionsOf(program).some(
        ({ servers, transports }) => servers.includes(server) && transports.some(isHttpTransport),
      );
    const isGuarded =
      isRemote && (hostedFilesOf(program).has(fileOf(server.node!)) || mayBeGuarded(program, server.node!));
    const hint = (method: string, near: ts.Node): string =>
      hintFor(stabilities.get(method)!, isGuarded, settings, styleAt(near));
    const hints = (near: ts.Node): string =>
      block(
        [...stabilities.keys()].map((method) => `${quoted(styleAt(near), method)}: ${hint(method, near)}`),
        styleAt(near),
      );
    const changing = [...stabilities]
      .filter(([, stability]) => stability === 'changing')
      .map(([method]) => `\`${method}\``);
    const message = MESSAGES.hints(changing);
    const constructions = constructionsOf(program, server).filter((call) => !hasOption(program, call, 1, 'cacheHints'));
    const options = constructions.map((call) => {
      if (!call.arguments?.length || call.arguments.some(ts.isSpreadElement))
        return review(call, MESSAGES['hidden-options'](call));
      return fixed(call, message, [...addOption(call, `cacheHints: ${hints(call)}`), ...expectations(program, call)]);
    });
    const instances = plansOf(program).filter(
      ({ entry: { name, call, servers }, serving }) =>
        name === 'serveInstance' && (serving || call.arguments.length === 2) && servers[0] === server,
    );
    return [
      ...options,
      ...instances.map((plan) => ({
        ...fixed(plan.entry.call, message, []),
        ...addServingArgument(plan, hint('server/discover', plan.entry.call)),
      })),
    ];
  });
}

export const cacheHints: Migration = {
  id: 'cache-hints',
  after: ['http-sessions'],
  messages: MESSAGES,
  run: (project, settings) => migrate(programOf(project), settings),
};

/** A new route may get its own copy of the `new` expression. This step adds the hints once that copy is written. */
export const copiedHints: Migration = {
  id: 'cache-hints',
  step: 'copied-hints',
  after: ['cache-hints'],
  messages: MESSAGES,
  run(project, settings) {
    const program = programOf(project);
    const lacksHints = (server: Value): boolean =>
      constructionsOf(program, server).some((call) => !hasOption(program, call, 1, 'cacheHints'));
    return migrate(program, settings, lacksHints).filter(({ fix }) => fix);
  },
};
