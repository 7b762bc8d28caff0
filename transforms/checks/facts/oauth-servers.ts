// The project's own authorization server: where it sends a client its code, and what it promises of `iss`.
import { unique } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { contains, descendants, keyOf, methodCall, ownerOf } from '../../../src/engine/syntax/nodes.js';
import { callsLeadingTo, deepReachOf, eagerNodesOf } from '../../../src/mcp/call-graph.js';
import { fieldBeside, fieldsNamed, lacks, membersOf } from '../../../src/analysis/fields.js';
import type { Program } from '../../../src/mcp/program.js';

export interface CodeResponse {
  node: ts.Node;
  hasIss: boolean;
}

const hasParameter = (url: ts.Node, name: string): boolean =>
  descendants(url).some((part) => ts.isTemplateLiteralToken(part) && new RegExp(`[?&]${name}=`).test(part.text));

/** A query with `code` and `state` is the answer to an authorization request. One with `grant_type` asks for a token. */
export function codeResponsesOf(program: Program, near: ts.Node): CodeResponse[] {
  const isNear = (node: ts.Node): boolean => !program.inTest(node) && program.inGroupOf(near, node);
  const isQuery = (site: ts.Node, holder: ts.Node): boolean =>
    ts.isCallExpression(site) ||
    (ts.isNewExpression(holder.parent) && holder.parent.expression.getText() === 'URLSearchParams');
  const setsNearby = (site: ts.Node, key: string): boolean =>
    fieldsNamed(program, key).some((field) => contains(ownerOf(site), field.site) && isQuery(field.site, field.holder));
  const built = fieldsNamed(program, 'code')
    .filter((field) => isQuery(field.site, field.holder) && isNear(field.site))
    .filter((field) => setsNearby(field.site, 'state') && !fieldBeside(program, field, 'grant_type'))
    .map(({ site }) => site);
  const written = program.nodes.filter(
    (node) =>
      ts.isTemplateExpression(node) &&
      hasParameter(node, 'code') &&
      hasParameter(ownerOf(node), 'state') &&
      isNear(node),
  );
  return [...built, ...written].map((node) => ({
    node,
    hasIss: setsNearby(node, 'iss') || hasParameter(ownerOf(node), 'iss'),
  }));
}

export type Provider = ts.ObjectLiteralExpression | ts.ClassLikeDeclaration;

export interface AuthorizationServer {
  /** The call of the SDK that makes its metadata, or the metadata that the project writes. */
  node: ts.Node;
  /** What tells clients to refuse a code that comes without `iss`. */
  promise: 'sdk' | 'own' | undefined;
  /** The provider's `authorize` and all that it calls, where the SDK adds `iss` to their redirects. */
  authorizing: ReadonlySet<ts.Node>;
  /** The objects or classes that the provider may be, if they leave the promise to the SDK's default. */
  providers: Provider[];
}

/** Whether every way to a response starts in `authorize`, and it goes out by the `redirect` that the SDK watches. */
export function getsIssFromSdk(program: Program, { authorizing }: AuthorizationServer, response: ts.Node): boolean {
  const functions = [...callsLeadingTo(program, [response])].map(ownerOf);
  return (
    functions.every((fn) => authorizing.has(fn)) &&
    functions.flatMap(eagerNodesOf).some((node) => methodCall(node)?.name === 'redirect')
  );
}

export const FLAG = 'authorizationResponseIssParameterSupported';

const isTrue = (program: Program, key: string, near: ts.Node): boolean =>
  fieldsNamed(program, key).some(
    ({ site, value }) => value.kind === ts.SyntaxKind.TrueKeyword && program.inGroupOf(near, site),
  );

const callsOf = (program: Program, name: string): ts.CallExpression[] =>
  program.callsOfFunction(name).filter((call) => !program.inTest(call) && call.arguments.length > 0);

function sdkServerAt(program: Program, call: ts.CallExpression, addsIss: boolean): AuthorizationServer[] {
  const authorizers = membersOf(program, call.arguments[0]!, 'provider')
    // The SDK's proxy, and a provider of another package, have a flag of their own.
    .filter((provider) => lacks(program, provider, FLAG) || isTrue(program, FLAG, call))
    .flatMap((provider) => membersOf(program, provider, 'authorize'))
    .flatMap((authorize) => program.flow.functionsOf(authorize));
  const made = membersOf(program, call.arguments[0]!, 'provider')
    .flatMap((provider) => program.flow.valuesOf(provider))
    .flatMap(({ kind, node }) =>
      node && (kind === 'object' || kind === 'instance') && !program.inTest(node) ? node : [],
    );
  const written = unique(made).filter((node) => ts.isObjectLiteralExpression(node) || ts.isClassLike(node));
  const isKnown = made.every((node) => written.includes(node as Provider)) && !isTrue(program, FLAG, call);
  // A subclass inherits the flag.
  const inherits = (node: Provider): boolean =>
    ts.isClassLike(node) &&
    program.flow
      .lineageOf(program.flow.holding(program.flow.madeBy(node, 'instance')))
      .some((base) => base.node !== node && written.includes(base.node as Provider));
  const hasFlag = (node: Provider): boolean =>
    (ts.isClassLike(node) ? node.members : node.properties).some((member: ts.Node) => keyOf(member) === FLAG);
  const providers = isKnown ? written.filter((node) => !inherits(node) && !hasFlag(node)) : [];
  return authorizers.length > 0
    ? [{ node: call, promise: 'sdk', providers, authorizing: deepReachOf(program, addsIss ? authorizers : []) }]
    : [];
}

/** A router comes first, as it does more than metadata that is written beside it. */
export function authorizationServersOf(program: Program): AuthorizationServer[] {
  const isToldIssuer = (): boolean =>
    callsOf(program, 'authorizationHandler').some((call) => !lacks(program, call.arguments[0]!, 'issuerUrl'));
  const found = [
    ...callsOf(program, 'mcpAuthRouter').flatMap((call) => sdkServerAt(program, call, true)),
    ...callsOf(program, 'createOAuthMetadata').flatMap((call) => sdkServerAt(program, call, isToldIssuer())),
    ...fieldsNamed(program, 'authorization_endpoint')
      .filter((field) => fieldBeside(program, field, 'issuer'))
      .map(({ holder }): AuthorizationServer => ({
        node: holder,
        promise: isTrue(program, 'authorization_response_iss_parameter_supported', holder) ? 'own' : undefined,
        authorizing: new Set(),
        providers: [],
      })),
  ];
  return found.filter((server) => found.find(({ node }) => program.inGroupOf(node, server.node)) === server);
}
