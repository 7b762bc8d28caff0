// Why a call of the older `createMcpHandler(server)` of `agents` cannot be given a factory.
import { ts } from '../../../src/engine/syntax/compiler.js';
import { invocationOf, isInvocation, outermost, ownerOf, unwrap } from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { callsLeadingTo } from '../../../src/mcp/call-graph.js';
import type { Program } from '../../../src/mcp/program.js';
import { Region } from '../../../src/mcp/region.js';
import { serversIn } from '../../../src/mcp/serving.js';
import { isFresh } from '../../stdio/facts/fresh-value.js';
import { MESSAGES } from '../frameworks-messages.js';
import { storesServerOutside, setUpBlockersOf, type Blocker } from './lifetime.js';
import { isUndefined, optionsIn } from './options.js';

/** The options that the helper in front of the server takes as they are. */
export const ROUTING_OPTIONS = ['route', 'corsOptions', 'authContext'];

/** Whether the handler is called by the function that makes it, and goes nowhere else. */
function isUsedAtOnce(call: ts.CallExpression): boolean {
  const { parent } = outermost(call);
  const uses = ts.isVariableDeclaration(parent) ? (bindingOf(parent.name)?.references ?? []) : [call];
  return (
    !ts.isSourceFile(ownerOf(call)) &&
    uses.length > 0 &&
    uses.every((use) => invocationOf(use) && ownerOf(use) === ownerOf(call))
  );
}

function inServer(program: Program, call: ts.CallExpression): Blocker[] {
  const [given = call] = call.arguments;
  const servers = serversIn(program, given);
  const isFreshIn = (code: ts.Node): boolean => {
    const setUp = new Region(program, [code]);
    return isFresh(program, given, setUp) && !storesServerOutside(program, setUp);
  };
  const callers = [...callsLeadingTo(program, [call])].flatMap(
    (site) => (ownerOf(site) as ts.FunctionLikeDeclaration).body ?? [],
  );
  if (servers.length > 0 && isUsedAtOnce(call) && callers.some(isFreshIn)) return [];
  const made = ts.isAwaitExpression(given) ? given.expression : unwrap(given);
  if (servers.length > 0 && isInvocation(made) && isFreshIn(given))
    return setUpBlockersOf(program, servers, new Region(program, [given]));
  return [{ node: given, message: MESSAGES['shared-server'](given) }];
}

function inOptions(program: Program, { arguments: [, given] }: ts.CallExpression): Blocker[] {
  const options = optionsIn(program, given);
  const isKnown = ([key, value]: [string, ts.Node]): boolean =>
    ROUTING_OPTIONS.includes(key) ||
    (ts.isObjectLiteralExpression(given!) && (key === 'enableJsonResponse' || isUndefined(value)));
  return options && [...options].every(isKnown)
    ? []
    : [{ node: given!, message: MESSAGES.options('createMcpHandler') }];
}

export const workerHandlerBlockersOf = (program: Program, call: ts.CallExpression): Blocker[] => [
  ...inServer(program, call),
  ...inOptions(program, call),
];
