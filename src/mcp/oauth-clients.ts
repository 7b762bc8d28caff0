// What the SDK's OAuth client leaves to the project, and OAuth clients that are written by hand.
import { unique } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import { accessOn, invocationOf, isAccess, keyOf, literalText, parametersOf } from '../engine/syntax/nodes.js';
import { bindingOf } from '../engine/syntax/scopes.js';
import { fieldsNamed, lacks, membersOf } from '../analysis/fields.js';
import { annotationOf } from '../analysis/flow/types.js';
import { ingredientsOf } from '../analysis/ingredients.js';
import type { Program } from './program.js';

export interface Provider {
  /** The class or the object. */
  node: ts.Node;
  lacks(key: string): boolean;
  methods(key: string): ts.FunctionLikeDeclaration[];
}

/** Every `OAuthClientProvider` has `saveCodeVerifier` and `redirectToAuthorization`, and nothing else does. */
export const oauthProvidersOf = (program: Program): Provider[] =>
  unique(fieldsNamed(program, 'redirectToAuthorization').map(({ holder }) => holder))
    .filter((node) => ts.isClassLike(node) || ts.isObjectLiteralExpression(node))
    .map((node): Provider => {
      const { flow } = program;
      const cell = ts.isClassLike(node) ? flow.slot('this', node) : flow.cell(node);
      return {
        node,
        lacks: (key) => lacks(program, cell, key),
        methods: (key) => membersOf(program, cell, key).flatMap((member) => flow.functionsOf(member)),
      };
    })
    .filter((provider) => provider.methods('saveCodeVerifier').length > 0);

/** Whether a `save…` method keeps some members of what it is given, and no issuer. */
export function dropsIssuer(save: ts.FunctionLikeDeclaration): boolean {
  const [saved, context] = parametersOf(save);
  const keysIn = (name: ts.Node): (string | undefined)[] => {
    if (ts.isObjectBindingPattern(name))
      return name.elements.map((element) => (element.dotDotDotToken ? undefined : keyOf(element)));
    return (bindingOf(name)?.references ?? []).flatMap((use) =>
      ts.isVariableDeclaration(use.parent) ? keysIn(use.parent.name) : [accessOn(use) && keyOf(accessOn(use)!)],
    );
  };
  const kept = saved ? keysIn(saved.name) : [];
  return (
    kept.length > 0 &&
    kept.every((key) => key !== undefined && key !== 'issuer') &&
    !(context && keysIn(context.name).length > 0)
  );
}

function isQuery(node: ts.Node): boolean {
  const type = ts.isParameter(node) ? annotationOf(node) : undefined;
  const made = ts.isNewExpression(node) ? node.expression : type;
  return keyOf(node) === 'searchParams' || /\bURLSearchParams\b/.test(made?.getText() ?? '');
}

/** The calls that redeem an authorization code, and are not given the `iss` that came with it. */
export function redemptionsWithoutIssOf(program: Program): ts.Node[] {
  const { flow } = program;
  const finishes = program.readsOf('finishAuth').flatMap(({ node }) => {
    const call = isAccess(node) && flow.functionsOf(node).length === 0 ? invocationOf(node) : undefined;
    const [code, iss] = call?.arguments ?? [];
    return code && !iss && !ts.isSpreadElement(code) && !ingredientsOf(program, [code]).some(isQuery) ? call! : [];
  });
  const codes = fieldsNamed(program, 'authorizationCode');
  const exchanges = (codes.length > 0 ? ['auth', 'exchangeAuthorization', 'fetchToken'] : [])
    .flatMap((name) => program.callsOfFunction(name))
    .filter(({ arguments: given }) => {
      const options = given.at(-1);
      return options && lacks(program, options, 'iss') && !lacks(program, options, 'authorizationCode');
    });
  return [...finishes, ...exchanges].filter((call) => !program.inTest(call));
}

/** The SDK's providers for machines that are not told which authorization server their secret is for. */
export const unboundMachineProvidersOf = (program: Program): ts.Node[] =>
  program.invocations.filter(
    (call) =>
      ts.isNewExpression(call) &&
      /^(ClientCredentials|(Static)?PrivateKeyJwt)Provider$/.test(program.sdkNameOf(call.expression) ?? '') &&
      !program.inTest(call) &&
      call.arguments?.[0] !== undefined &&
      lacks(program, call.arguments[0], 'expectedIssuer'),
  );

export interface HandWrittenClient {
  /** Where it asks for a token with a code, if it never reads `iss`. */
  uncheckedRedemptions: ts.Node[];
  /** The `redirect_uris` of what it registers. */
  registrations: { site: ts.Node; holder: ts.Node }[];
}

/** Only an MCP client reads `authorization_servers`. That tells it from a server's sign-in to some other API. */
export function handWrittenClientOf(program: Program): HandWrittenClient {
  const discoveries = oauthProvidersOf(program).length > 0 ? [] : program.readsOf('authorization_servers');
  const isNear = (node: ts.Node): boolean =>
    !program.inTest(node) &&
    discoveries.some((read) => !program.inTest(read.node) && program.inGroupOf(read.node, node));
  const readsIss = (): boolean =>
    program.nodes.some((node) => (keyOf(node) ?? literalText(node)) === 'iss' && isNear(node));
  const redemptions = fieldsNamed(program, 'grant_type')
    .filter(({ site, value }) => literalText(value) === 'authorization_code' && isNear(site))
    .map(({ site }) => site);
  const registers = program.readsOf('registration_endpoint').some(({ node }) => isNear(node));
  return {
    uncheckedRedemptions: redemptions.length > 0 && !readsIss() ? redemptions : [],
    registrations: registers ? fieldsNamed(program, 'redirect_uris').filter(({ site }) => isNear(site)) : [],
  };
}
