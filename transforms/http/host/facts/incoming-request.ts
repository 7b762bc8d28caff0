// The caller's own request, where a host builds another from it.
import { startsOf } from '../../../../src/analysis/sources.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import { accessOn, contains, inTypeScript, keyOf } from '../../../../src/engine/syntax/nodes.js';
import { bindingOf, scopesOf } from '../../../../src/engine/syntax/scopes.js';
import type { Program } from '../../../../src/mcp/program.js';

const REQUEST_TYPE =
  /^(\w+\.)?(IncomingMessage|(Fastify|Next|NextApi|Vercel|Http)?Request|(APIGatewayProxy|LambdaFunctionURL|ALB|Handler)Event\w*)\b/;
const HANDLER_TYPE = /^(APIGatewayProxy|LambdaFunctionURL|ALB|Request)Handler/;
const PASSES_REQUEST = /^((node:)?https?|express|fastify)$/;
const EVENT_MEMBER = /^(httpMethod|requestContext|rawPath|isBase64Encoded)$/;

/** The way from a parameter to its headers, if it is an HTTP request, an event for one, or Hono's context. */
function pathToHeaders(program: Program, parameter: ts.ParameterDeclaration): string | undefined {
  const { parent: fn, type, name } = parameter;
  const members = (bindingOf(name)?.references ?? []).flatMap((reference) => accessOn(reference) ?? []).map(keyOf);
  const isFirst = fn.parameters[0] === parameter;
  const modules = isFirst
    ? program.flow
        .valuesOf(parameter)
        .filter(({ node }) => node === fn)
        .map(({ module }) => module ?? '')
    : [];
  if (members.includes('req') && modules.some((module) => /^hono\b/.test(module))) return '.req.raw.headers';
  const declared = ts.isVariableDeclaration(fn.parent) ? fn.parent.type?.getText() : undefined;
  const isUntyped = !inTypeScript(parameter) || type?.kind === ts.SyntaxKind.AnyKeyword;
  const isRequest =
    members.includes('headers') ||
    REQUEST_TYPE.test(type?.getText() ?? '') ||
    (isFirst &&
      !type &&
      (HANDLER_TYPE.test(declared ?? '') || modules.some((module) => PASSES_REQUEST.test(module)))) ||
    (isUntyped && members.some((member) => EVENT_MEMBER.test(member ?? '')));
  if (isRequest) return '.headers';
  const given = isUntyped ? startsOf(program, parameter).filter((start) => start !== parameter) : [];
  const paths = new Set(given.map((start) => (ts.isParameter(start) ? pathToHeaders(program, start) : undefined)));
  return paths.size === 1 ? [...paths][0] : undefined;
}

/** The code for the incoming request's headers at some place. Undefined unless exactly one request is in scope there. */
export function incomingHeadersAt(program: Program, place: ts.Node): string | undefined {
  const inScope = scopesOf(place.getSourceFile()).bindings.filter(({ declarations: [declaration] }) => {
    const scope = ts.findAncestor(declaration!.parent, (outer) => ts.isBlock(outer) || ts.isFunctionLike(outer));
    return scope && contains(scope, place);
  });
  const found = inScope.flatMap(({ name, declarations: [declaration] }) => {
    const path = ts.isParameter(declaration!) ? pathToHeaders(program, declaration) : undefined;
    const isShadowed = inScope.filter((other) => other.name === name).length > 1;
    return path && !isShadowed ? name + path : [];
  });
  return found.length === 1 ? found[0] : undefined;
}
