// Where the token that a caller signed in with goes on, as a credential, to another service.
import { isBuiltin } from 'node:module';
import { fieldsNamed } from '../../../src/analysis/fields.js';
import { GLOBAL } from '../../../src/analysis/flow/cells.js';
import { ingredientsOf, textPartsOf } from '../../../src/analysis/ingredients.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  isAccess,
  isInvocation,
  keyOf,
  methodCall,
  ownerOf,
  unwrap,
  valueUnder,
} from '../../../src/engine/syntax/nodes.js';
import { deepReachOf } from '../../../src/mcp/call-graph.js';
import { realValuesOf, startUpOf } from '../../../src/mcp/constants.js';
import { HELPERS } from '../../../src/mcp/helper-module.js';
import { ancestorsInFunction } from '../../../src/mcp/preceding-code.js';
import type { Program } from '../../../src/mcp/program.js';
import { isSdk } from '../../../src/mcp/sdk/routes.js';
import { headerReadBy } from '../../http/facts/session-signs.js';
import { handlersFor } from '../../http/sessions/facts/session-state.js';

const CREDENTIAL_HEADERS = ['authorization', 'x-api-key', 'api-key', 'private-token', 'x-auth-token', 'x-access-token'];
const BEFORE_CREDENTIAL = /(^Bearer |[?&](access_token|token|api_?key|key)=)$/i;
const CREDENTIAL_OPTIONS = ['auth', 'token', 'accessToken', 'access_token', 'authToken', 'apiKey'];

/** Headers that the project put together are those of a request that it sends. */
const isIncomingHeaders = (program: Program, headers: ts.Node): boolean =>
  realValuesOf(program, headers).every(({ kind, node }) => kind !== 'object' && (kind !== 'opaque' || node));

function isCallersToken(program: Program, node: ts.Node): boolean {
  const holder = ts.isBindingElement(node)
    ? node.parent
    : isAccess(node)
      ? node.expression
      : methodCall(node)?.receiver;
  if (!holder) return false;
  if (keyOf(node) === 'token')
    return ingredientsOf(program, [holder]).some(
      (from) =>
        (isAccess(from) || ts.isBindingElement(from)) &&
        (keyOf(from) === 'authInfo' ||
          (keyOf(from) === 'auth' && isAccess(from) && isRequest(program, from.expression))),
    );
  return (headerReadBy(program, node) ?? keyOf(node)) === 'authorization' && isIncomingHeaders(program, holder);
}

/** What a web framework passes to a route. */
const isRequest = ({ flow }: Program, node: ts.Node): boolean =>
  flow.valuesOf(node).some(({ kind, node: callback }) => kind === 'opaque' && callback);

/** What middleware has put on the request, for a read such as `req.user.token`. The flow analysis does not follow that. */
function storedOnRequest(program: Program, node: ts.Node): ts.Node[] {
  const key = isAccess(node) ? keyOf(node) : undefined;
  if (!isAccess(node) || key === undefined || !isRequest(program, node.expression)) return [];
  return [
    ...fieldsNamed(program, key).flatMap(({ holder, value }) => (isRequest(program, holder) ? value : [])),
    ...storedOnRequest(program, unwrap(node.expression)).flatMap((object) => valueUnder(object, key) ?? []),
  ];
}

function isOfPackage({ flow }: Program, node: ts.Node): boolean {
  return flow
    .valuesOf(node)
    .some(
      ({ kind, module }) =>
        kind === 'external' && ![GLOBAL, HELPERS].includes(module!) && !isSdk(module) && !isBuiltin(module!),
    );
}

/** The values that code presents to another service: in a header, in a URL, or to that service's client library. */
function credentialsOf(program: Program): { site: ts.Node; value: ts.Node }[] {
  const inTexts = program.nodes
    .filter(ts.isTemplateExpression)
    .flatMap(({ head, templateSpans }) =>
      templateSpans
        .filter((_, index) => BEFORE_CREDENTIAL.test((templateSpans[index - 1]?.literal ?? head).text))
        .map(({ expression }) => ({ site: expression, value: expression })),
    );
  const options = fieldsNamed(program, ...CREDENTIAL_OPTIONS).filter(({ holder }) =>
    isInvocation(holder.parent) ? isOfPackage(program, holder.parent.expression) : keyOf(holder) === 'searchParams',
  );
  const constructed = program.invocations
    .filter((call) => ts.isNewExpression(call) && isOfPackage(program, call.expression))
    .flatMap((call) => (call.arguments ?? []).map((value) => ({ site: call, value })));
  return [...fieldsNamed(program, ...CREDENTIAL_HEADERS), ...inTexts, ...options, ...constructed];
}

export interface Passthrough {
  /** Where the token is read. */
  node: ts.Node;
  /** Where it is sent. */
  site: ts.Node;
}

/** Only what handlers do counts, and what the set-up keeps for them: a verifier has to show the token to its issuer. */
export function passthroughsOf(program: Program): Passthrough[] {
  const mayReadToken =
    program.readsOf('authInfo', 'auth', 'authorization', 'Authorization').length > 0 ||
    program.nodes.some((node) => ts.isStringLiteralLike(node) && /^authorization$/i.test(node.text));
  if (!mayReadToken) return [];
  const handling = deepReachOf(program, handlersFor(program, []));
  const settingUp = new Set([...startUpOf(program)].map(ownerOf));
  const isForHandlers = (site: ts.Node): boolean =>
    handling.has(ownerOf(site)) ||
    (settingUp.has(ownerOf(site)) && !ancestorsInFunction(site).some(ts.isAwaitExpression));
  const partsOf = (node: ts.Node): ts.Node[] => [...textPartsOf(node), ...storedOnRequest(program, node)];
  return credentialsOf(program)
    .filter(({ site }) => isForHandlers(site))
    .flatMap(({ site, value }) => {
      const source = ingredientsOf(program, [value], partsOf).find((node) => isCallersToken(program, node));
      return source ? [{ node: source, site }] : [];
    });
}
