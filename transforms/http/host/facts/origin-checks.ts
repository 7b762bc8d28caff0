// The code by which a host refuses a browser from another origin.
import { constantTextOf } from '../../../../src/analysis/sources.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  descendants,
  isAccess,
  keyOf,
  unwrap,
  valueOfMember,
  valueUnder,
} from '../../../../src/engine/syntax/nodes.js';
import { conditionsOf, originsOf } from '../../../../src/mcp/origins.js';
import type { Program } from '../../../../src/mcp/program.js';
import { headerReadBy } from '../../facts/session-signs.js';
import { isOffMcpRoutes } from './route-scope.js';
import type { ServedHost } from './served-hosts.js';

const VALIDATOR = /^(localhostOriginValidation|originValidation(Response)?|validateOriginHeader)$/;

/** The SDK's apps check origins if they are given some, or are bound to localhost. */
function isCheckOfSdk(program: Program, call: ts.CallExpression): boolean {
  const name = program.sdkNameOf(call.expression) ?? '';
  if (!/^createMcp\w+App$/.test(name)) return VALIDATOR.test(name);
  const [options] = call.arguments;
  if (!options || valueUnder(options, 'allowedOrigins')) return true;
  const address = valueUnder(options, 'host');
  return address
    ? /^(127\.0\.0\.1|localhost|::1)$/.test(constantTextOf(program, address) ?? '')
    : ts.isObjectLiteralExpression(options) && !options.properties.some(ts.isSpreadAssignment);
}

const isOptionOfTransport = (node: ts.Node): boolean =>
  valueUnder(node, 'allowedOrigins') !== undefined &&
  (valueUnder(node, 'enableDnsRebindingProtection')?.kind ?? ts.SyntaxKind.FalseKeyword) !== ts.SyntaxKind.FalseKeyword;

/** CORS middleware leaves the refusal to the browser, unless its function for origins gives an error. */
const isFailingCorsOption = ({ flow }: Program, node: ts.Node): boolean =>
  ts.isObjectLiteralElementLike(node) &&
  ts.isObjectLiteralExpression(node.parent) &&
  keyOf(node) === 'origin' &&
  flow
    .functionsOf(valueOfMember(node))
    .some((fn) => descendants(fn).some((part) => ts.isNewExpression(part) && /Error$/.test(part.expression.getText())));

export function validatesOrigin(host: ServedHost): boolean {
  const { program, nodes } = host;
  const isOriginRead = (node: ts.Node): boolean =>
    ts.isPropertyAccessExpression(node)
      ? node.name.text === 'origin' && /headers$/.test(unwrap(node.expression).getText())
      : headerReadBy(program, node) === 'origin';
  const reads = new Set(nodes.filter(isOriginRead));
  const isForbidding = (node: ts.Node): boolean =>
    ts.isNumericLiteral(node)
      ? node.text === '403'
      : (isAccess(node) || ts.isNewExpression(node)) &&
        /forbidden\w*$/i.test(isAccess(node) ? (keyOf(node) ?? '') : node.expression.getText());
  const isOwnCheck = (node: ts.Node): boolean =>
    reads.size > 0 &&
    isForbidding(node) &&
    originsOf(
      program,
      conditionsOf(node).filter((test) => !ts.isStatement(test)),
      [],
      new Set(),
    ).nodes.some((source) => reads.has(source));
  return nodes.some(
    (node) =>
      ((ts.isCallExpression(node) && isCheckOfSdk(program, node)) ||
        isOptionOfTransport(node) ||
        isFailingCorsOption(program, node) ||
        isOwnCheck(node)) &&
      !isOffMcpRoutes(host, node),
  );
}
