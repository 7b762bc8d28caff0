// An instance serves one client. Over HTTP, the code that built the one instance becomes a factory.
import { hopefulHostsOf } from './facts/barriers.js';
import { canRebuild, sharedConnectionsOf } from './facts/freshness.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { liftFor, type Lift } from '../../src/mcp/lifting.js';
import { connectionsOf, isHttpTransport, type Connection } from '../../src/mcp/serving.js';
import { groupBy } from '../../src/engine/collections.js';
import { defineMessages } from '../../src/engine/messages.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { unwrap } from '../../src/engine/syntax/nodes.js';
import { insertAt, removeStatement, replace } from '../../src/engine/syntax/rewrite.js';
import { bindingOf, freeName, type Binding } from '../../src/engine/syntax/scopes.js';
import { fixed, type Observation } from '../../src/engine/transform.js';
import type { Migration } from '../../src/mcp/settings.js';
import { declareFactory, type Factory } from './server-factory-edits.js';

const MESSAGES = defineMessages({
  lifted: (factory: string) =>
    `Each client gets a server of its own, from \`${factory}\`. What was outside it is still shared.`,
});

function factoryOf(lift: Lift, { name, declarations }: Binding): Factory {
  const { statements, build } = lift;
  const declaration = declarations[0] as ts.VariableDeclaration;
  if (statements.length > 1 || declaration.type) return declareFactory(lift, name);
  const callee = ts.isCallExpression(build) && build.arguments.length === 0 ? bindingOf(build.expression) : undefined;
  const isHidden = (other: ts.Node): boolean =>
    ts.isIdentifier(other) && other.text === callee?.name && bindingOf(other) !== callee;
  const hides = (node: ts.Node): boolean =>
    (isHidden(node) && bindingOf(node) !== undefined) || ts.forEachChild(node, hides) === true;
  if (callee && !hides(build.getSourceFile())) return { text: callee.name, edits: [removeStatement(statements[0]!)] };
  const text = freeName(build.getSourceFile(), 'createServer', 'buildServer');
  return { text, edits: [replace(declaration.name, text), insertAt(build, build.getStart(), '() => ')] };
}

function lift(program: Program, binding: Binding, shared: Connection): Observation[] {
  const all = connectionsOf(program).filter(({ receiver }) => bindingOf(unwrap(receiver)) === binding);
  const isMixed = ({ transports }: Connection): boolean =>
    transports.some(isHttpTransport) && !transports.every(isHttpTransport);
  const found = all.some(isMixed) ? undefined : liftFor(program, shared, all);
  if (!found || !canRebuild(program, found.statements, shared.servers)) return [];
  const { text, edits } = factoryOf(found, binding);
  return [
    fixed(binding.declarations[0]!, MESSAGES.lifted(text), [
      ...edits,
      ...all.map(({ receiver }) => replace(unwrap(receiver), `${text}()`)),
    ]),
  ];
}

export const serverFactory: Migration = {
  id: 'server-factory',
  after: ['handshake-handlers'],
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    const shared = hopefulHostsOf(program).flatMap(sharedConnectionsOf);
    return [...groupBy(shared, ({ receiver }) => bindingOf(unwrap(receiver)))].flatMap(([binding, [first]]) =>
      binding ? lift(program, binding, first!) : [],
    );
  },
};
