// The code that tells a new client's request from an old one's.
import { hasCompilerFlag, isTypeChecked } from '../../../src/analysis/compiler/builds.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { requestImport, type ImportRequest } from '../../../src/engine/syntax/imports.js';
import { fileOf, inTypeScript, methodCall, unwrap } from '../../../src/engine/syntax/nodes.js';
import { wrap } from '../../../src/engine/syntax/rewrite.js';
import type { Fix } from '../../../src/engine/transform.js';
import { requestHelper } from '../../../src/mcp/helper-imports.js';
import type { Program } from '../../../src/mcp/program.js';
import { SERVER } from '../../../src/mcp/sdk/routes.js';
import { sdkType } from '../../sdk/result-edits.js';
import type { Endpoint, Host } from '../facts/endpoints.js';
import { messageTestedBy } from '../facts/session-signs.js';
import { canConvertRequest, type RequestParts } from './facts/era-tests.js';
import { transportOptionsOf } from './facts/transport-options.js';
import { NODE } from './handler-code.js';

export interface Code {
  text: string;
  imports: ImportRequest[];
}

const castsToAny = (node: ts.Node): boolean => ts.isAsExpression(node) && node.type.kind === ts.SyntaxKind.AnyKeyword;

/** With this flag, Node's request does not fit the type that the SDK declares for it. */
export const needsRequestCast = ({ project }: Program, { kind }: Endpoint, request: ts.Node): boolean =>
  kind !== 'web' &&
  isTypeChecked(project, request.getSourceFile()) &&
  !castsToAny(request) &&
  hasCompilerFlag(project, fileOf(request), 'exactOptionalPropertyTypes');

/** The code of Node's request, as a handler takes it. */
export function requestFor(program: Program, endpoint: Endpoint, near: ts.Node, text: string): Code {
  if (!needsRequestCast(program, endpoint, near)) return { text, imports: [] };
  const type = sdkType(near, NODE, { name: 'NodeIncomingMessageLike' });
  return {
    text: inTypeScript(near) ? `${text} as ${type.text}` : `/** @type {${type.text}} */ (${text})`,
    imports: type.imports,
  };
}

/** An argument of `handleRequest`, for a call of a handler. It copies no `any`. */
export function argumentFor(program: Program, endpoint: Endpoint, argument: ts.Node, position: number): Code {
  if (!castsToAny(argument))
    return position === 0
      ? requestFor(program, endpoint, argument, argument.getText())
      : { text: argument.getText(), imports: [] };
  const name = endpoint.kind === 'web' ? undefined : ['NodeIncomingMessageLike', 'NodeServerResponseLike'][position];
  const type = name ? requestImport(argument, NODE, name, true) : undefined;
  const target = type?.local ?? (position === 0 ? 'Request' : undefined);
  const text = unwrap(argument).getText();
  return { text: target ? `${text} as unknown as ${target}` : text, imports: type ? [type] : [] };
}

/** The expression that is true for an old client's request. It is safe to use as an operand. */
export function eraTestAt(host: Host, endpoint: Endpoint, parts: RequestParts, place: ts.Node): Code {
  const { program } = host;
  const body = parts.body ? [parts.body.getText()] : [];
  if (
    endpoint.kind !== 'web' &&
    (needsRequestCast(program, endpoint, parts.request) || !canConvertRequest(host, parts, place))
  ) {
    const helper = requestHelper(program.project, place, 'isLegacyNodeRequest');
    return { text: `${helper.local}(${[unwrap(parts.request).getText(), ...body].join(', ')})`, imports: [helper] };
  }
  const isLegacy = requestImport(place, SERVER, 'isLegacyRequest');
  const { text, imports } = argumentFor(program, endpoint, parts.request, 0);
  if (endpoint.kind === 'web') {
    const limit = transportOptionsOf(program, endpoint).limits.find(
      ({ name }) => name?.getText() === 'maxRequestBodySize',
    );
    const rest = limit && !parts.body ? ['undefined', `{ ${limit.getText()} }`] : body;
    return { text: `(await ${isLegacy.local}(${[text, ...rest].join(', ')}))`, imports: [isLegacy, ...imports] };
  }
  const toWeb = requestImport(place, NODE, 'toWebRequest');
  return {
    text: `(await ${isLegacy.local}(await ${toWeb.local}(${text}, ${body[0]}), ${body[0]}))`,
    imports: [isLegacy, toWeb, ...imports],
  };
}

/** Lets a new client's request take the way of `initialize`, past the same checks. `isModern` names the outcome, if a variable has it. */
export function admitModernRequests(program: Program, test: ts.Node, isModern: string | undefined): Fix {
  const helper = isModern ? undefined : requestHelper(program.project, test, 'isModernMessage');
  const message = messageTestedBy(program, test);
  const modern =
    isModern ??
    (methodCall(test)?.name === 'some' ? `${message}.some(${helper!.local})` : `${helper!.local}(${message})`);
  const isNegated = ts.isBinaryExpression(test) && test.operatorToken.getText().startsWith('!');
  const added = ` ${isNegated ? '&& !' : '|| '}${modern}`;
  const needsParentheses =
    ts.isExpression(test.parent) && !ts.isParenthesizedExpression(test.parent) && !ts.isArrowFunction(test.parent);
  return [...(helper ? [helper] : []), ...(needsParentheses ? wrap(test, '(', `${added})`) : wrap(test, '', added))];
}
