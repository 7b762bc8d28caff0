// Where the handler goes for a transport that is made once, at start-up.
import { areVisibleAt } from '../../../../src/analysis/visibility.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import { contains, hasModifier, isInlineFunction, ownerOf } from '../../../../src/engine/syntax/nodes.js';
import { statementOf } from '../../../stdio/facts/start-up.js';
import type { Endpoint, Host } from '../../facts/endpoints.js';
import { codeOf, keepsTypes } from './builds.js';
import { requestPartsOf } from './era-tests.js';
import { isForOtherMethods } from './connect-sites.js';
import { optionNeedsOf } from './transport-options.js';

/** A statement of the start-up code that the routes can see, or else each route. Undefined if neither will do. */
export function handlerPlaceOf(host: Host, endpoint: Endpoint): ts.Statement | 'route' | undefined {
  const {
    connections: [connection, ...others],
    hasSessions,
    kind,
  } = endpoint;
  const requests = endpoint.requests.filter(({ call }) => !hasSessions || !isForOtherMethods(host, call));
  const canAwait = (fn: ts.Node): boolean =>
    hasModifier(fn, ts.SyntaxKind.AsyncKeyword) || (isInlineFunction(fn) && !fn.type);
  const canTest = requests.every(
    (request) => requestPartsOf(endpoint, request) && (kind !== 'web' || canAwait(ownerOf(request.call))),
  );
  if (!connection || others.length > 0 || (hasSessions && !canTest) || !keepsTypes(codeOf(connection.receiver)))
    return undefined;
  const needs = [connection.receiver, ...optionNeedsOf(host.program, endpoint)];
  const isSeen = (step: ts.Statement): boolean =>
    requests.every(({ call }) => contains(step.parent, call)) && areVisibleAt(needs, step);
  const place = [connection.call, endpoint.made].map(statementOf).find(isSeen);
  return place ?? (requests.every(({ call }) => areVisibleAt(needs, call)) ? 'route' : undefined);
}
