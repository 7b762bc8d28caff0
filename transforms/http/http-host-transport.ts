// A transport that has sessions, or that other code holds, stays where it is. A subclass makes it serve both eras.
import { requestHelper } from '../../src/mcp/helper-imports.js';
import type { Endpoint, Host } from './facts/endpoints.js';
import { messageTestedBy, sessionSignsOf } from './facts/session-signs.js';
import { Leftovers } from '../../src/analysis/leftovers.js';
import { isOnlyLogged } from '../../src/mcp/logging.js';
import { unique } from '../../src/engine/collections.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { replace, replaceRange, wrap } from '../../src/engine/syntax/rewrite.js';
import { fixed, type Fix, type Observation } from '../../src/engine/transform.js';
import { growingStores } from './http-host-stores.js';
import { lastingFactoryOf } from './http-serving.js';
import { removeLeftovers } from '../../src/analysis/leftover-edits.js';
import { MESSAGES } from './http-host-messages.js';

/** A new client's request takes the way that `initialize` takes, past the same checks. */
function widen(project: Project, host: Host, test: ts.Node): Fix {
  const helper = requestHelper(project, test, 'isNewEraRequest');
  const isNegated = ts.isBinaryExpression(test) && test.operatorToken.getText().startsWith('!');
  const added = ` ${isNegated ? '&& !' : '|| '}${helper.local}(${messageTestedBy(host.program, test)})`;
  const needsParentheses =
    ts.isExpression(test.parent) && !ts.isParenthesizedExpression(test.parent) && !ts.isArrowFunction(test.parent);
  return [helper, ...(needsParentheses ? wrap(test, '(', `${added})`) : wrap(test, '', added))];
}

export function withTransports(project: Project, host: Host, endpoints: readonly Endpoint[]): Observation[] {
  const { program } = host;
  const leftovers = new Leftovers(program, () => false);
  const classes = endpoints.flatMap(({ made, kind, hasSessions }): Fix => {
    const helper = requestHelper(
      project,
      made,
      `${kind === 'web' ? 'Web' : ''}${hasSessions ? 'DualEra' : 'Stateless'}Transport`,
    );
    leftovers.drop(made.expression);
    const isBare = /^\(\s*\{\s*\}\s*\)$/.test(made.getSourceFile().text.slice(made.expression.end, made.end));
    return [helper, replace(made.expression, helper.local), ...(isBare ? [replace(made.arguments![0]!, '')] : [])];
  });
  leftovers.sweep();
  const connects = unique(endpoints.flatMap(({ connections }) => connections)).flatMap((connection): Fix => {
    const { call, receiver } = connection;
    const helper = requestHelper(project, call, 'connectHttp');
    const isLasting = endpoints.some(({ setUp, connections }) => !setUp && connections.includes(connection));
    const { text, edits } = isLasting ? lastingFactoryOf(program, receiver) : { text: undefined, edits: [] };
    const served = text ? [replace(receiver, text)] : [];
    return [
      helper,
      ...edits,
      ...wrap(call, `${helper.local}(`, ''),
      ...served,
      replaceRange(call, receiver.end, call.arguments.pos, ', '),
    ];
  });
  const hasSessions = endpoints.some((endpoint) => endpoint.hasSessions);
  const tests = hasSessions
    ? [...sessionSignsOf(host).handshakeTests].filter((test) => !isOnlyLogged(program, test))
    : [];
  return [
    fixed(endpoints[0]!.made, MESSAGES.transport(hasSessions), [
      ...classes,
      ...connects,
      ...tests.flatMap((test) => widen(project, host, test)),
      ...removeLeftovers(leftovers),
    ]),
    ...(hasSessions ? growingStores(host) : []),
  ];
}
