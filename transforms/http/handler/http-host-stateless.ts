// Takes the branch out again where one handler serves old clients as well as their transport did.
import { unique } from '../../../src/engine/collections.js';
import type { Edit } from '../../../src/engine/edits.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { fileOf, memberNamed, valueUnder } from '../../../src/engine/syntax/nodes.js';
import { removeAll } from '../../../src/engine/syntax/removal.js';
import { replace } from '../../../src/engine/syntax/rewrite.js';
import { bindingOf, freeName } from '../../../src/engine/syntax/scopes.js';
import { fixed } from '../../../src/engine/transform.js';
import { programOf } from '../../../src/mcp/program.js';
import type { Entry } from '../../../src/mcp/serving.js';
import type { Migration } from '../../../src/mcp/settings.js';
import { eraTestsOf, hostsOf, type Host } from '../facts/endpoints.js';
import { startsIntervals } from '../facts/repetition.js';
import { needsTransport } from './facts/transport-options.js';
import { MESSAGES } from './http-host-messages.js';
import { withoutOldPath } from './old-path.js';

/** Whether this run wrote the host's branch, and old clients need nothing of the transport behind it. */
function hasNeedlessBranch(host: Host): boolean {
  const { program } = host;
  const branched = host.endpoints.filter(({ isMigrated }) => isMigrated);
  const isOwn = (test: ts.Node): boolean =>
    program.project.original.get(fileOf(test))?.includes((test as ts.CallExpression).expression.getText()) ?? false;
  return (
    branched.length > 0 &&
    !eraTestsOf(program).some((test) => host.has(test) && isOwn(test)) &&
    branched.every((endpoint) => !needsTransport(program, endpoint) && !startsIntervals(endpoint.setUp))
  );
}

function servingAll({ call }: Entry): Edit[] {
  const options = call.arguments[1] as ts.ObjectLiteralExpression;
  const strict = removeAll([options.properties.length > 1 ? memberNamed(options, 'legacy')! : options]);
  const name = ts.findAncestor(call, (outer) => (ts.isStatement(outer) ? 'quit' : ts.isVariableDeclaration(outer)));
  const binding = name && bindingOf((name as ts.VariableDeclaration).name);
  const uses = binding ? [(name as ts.VariableDeclaration).name, ...binding.references] : [];
  return [...strict, ...uses.map((use) => replace(use, freeName(call.getSourceFile(), 'mcpHandler')))];
}

/** A transport that another function makes, or that other code holds, gets a branch first. It then goes as dead code. */
export const needlessBranches: Migration = {
  id: 'http-host',
  step: 'needless-branches',
  after: ['http-host'],
  role: 'needed',
  messages: MESSAGES,
  run: (project, { legacy }) =>
    (legacy === 'keep' ? hostsOf(programOf(project)) : []).filter(hasNeedlessBranch).flatMap((host) => {
      const pruned = withoutOldPath(host);
      const entries = unique(host.endpoints.flatMap((endpoint) => endpoint.entries));
      const isPlain = entries.length === 1 && valueUnder(entries[0]!.call.arguments[1], 'legacy');
      return pruned?.isWhole && isPlain
        ? fixed(entries[0]!.call, MESSAGES.handler(), [...pruned.edits, ...servingAll(entries[0]!)])
        : [];
    }),
};
