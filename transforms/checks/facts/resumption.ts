// Where a client picks up a broken stream, or prepares to.
import { closure, memoize } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { descendants, literalText, ownerOf, valueUnder } from '../../../src/engine/syntax/nodes.js';
import { fieldsNamed, type Field } from '../../../src/analysis/fields.js';
import type { Value } from '../../../src/analysis/flow/cells.js';
import type { Program } from '../../../src/mcp/program.js';
import { hasRole } from '../../../src/mcp/sdk/roles.js';

const isOfClient = (value: Value): boolean =>
  hasRole(value, 'client') || (hasRole(value, 'transport') && value.path[0]!.endsWith('ClientTransport'));

/** The options that a client or its transport is given, with the objects inside them. They never come first. */
const clientOptionsOf = memoize(({ flow, invocations }: Program): Set<Value> => {
  const calls = invocations.filter((call) =>
    ts.isNewExpression(call)
      ? flow.valuesOf(call).some(isOfClient)
      : flow.valuesOf(call.expression).some(({ owner }) => owner && isOfClient(owner)),
  );
  const options = calls.flatMap((call) => call.arguments?.slice(1) ?? []).flatMap((given) => flow.lineageOf(given));
  return closure(options, ({ contents }) => flow.lineageOf(contents));
});

const namesMcpHeader = (fn: ts.Node): boolean =>
  descendants(fn).some((node) => /^mcp-(session-id|protocol-version)$/i.test(literalText(node) ?? ''));

/** Other protocols have a `resumptionToken` and a `Last-Event-ID` too, so those count only where they go to MCP. */
export function resumptionsOf(program: Program): ts.Node[] {
  const isOption = ({ holder }: Field): boolean =>
    program.flow.valuesOf(holder).some((value) => value.node && clientOptionsOf(program).has(value));
  const fields = [
    ...fieldsNamed(program, 'onresumptiontoken'),
    ...fieldsNamed(program, 'resumptionToken').filter(isOption),
    ...fieldsNamed(program, 'Last-Event-ID').filter((field) => isOption(field) || namesMcpHeader(ownerOf(field.site))),
  ];
  const calls = program.callsOfMethod(['resumeStream'], 'transport').filter(({ call }) => !program.inTest(call));
  return [...fields.map(({ site }) => site), ...calls.map(({ access }) => access)];
}

/** Whether a client near this place may speak 2026-07-28, which it does only when it is told to. */
export const negotiatesNear = (program: Program, near: ts.Node): boolean =>
  fieldsNamed(program, 'versionNegotiation').some(
    ({ site, value }) => program.inGroupOf(site, near) && literalText(valueUnder(value, 'mode')) !== 'legacy',
  );
