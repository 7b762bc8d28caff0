// What a route has at hand to tell the eras apart.
import semver from 'semver';
import { startsOf } from '../../../../src/analysis/sources.js';
import { rangeOf } from '../../../../src/analysis/versions.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  contains,
  fileOf,
  hasModifier,
  isAccess,
  isRepeatable,
  keyOf,
  ownerOf,
  squeezed,
  unwrap,
  valueUnder,
} from '../../../../src/engine/syntax/nodes.js';
import type { SdkCall } from '../../../../src/mcp/program.js';
import type { Endpoint, Host } from '../../facts/endpoints.js';

export interface RequestParts {
  request: ts.Node;
  /** The parsed body, where it can be named. */
  body: ts.Node | undefined;
}

/** Undefined where the request cannot be named twice. */
export function requestPartsOf({ kind }: Endpoint, { call }: SdkCall): RequestParts | undefined {
  const [request, options, parsed] = call.arguments;
  const body = kind === 'web' ? valueUnder(options, 'parsedBody') : parsed;
  const isNamed = (node: ts.Node | undefined): boolean => node !== undefined && isRepeatable(unwrap(node));
  // A web request whose body has been read cannot be told by the header alone.
  const hidesBody =
    kind === 'web' && options && (body ? !isNamed(body) : !ts.isObjectLiteralExpression(unwrap(options)));
  return isNamed(request) && !hidesBody
    ? { request: request!, body: isNamed(body) ? unwrap(body!) : undefined }
    : undefined;
}

/** The `catch` of its own function that a failure of some code goes to. */
export function catchAround(node: ts.Node): ts.CatchClause | undefined {
  const guards = (outer: ts.Node): boolean =>
    ts.isTryStatement(outer) && outer.catchClause !== undefined && contains(outer.tryBlock, node);
  return (
    ts.findAncestor(node, (outer) => (outer === ownerOf(node) ? 'quit' : guards(outer))) as ts.TryStatement | undefined
  )?.catchClause;
}

/** Fastify and Nest parse a JSON body unasked, and catch what a route throws. A package may hold other hosts too. */
function isInParsingRoute({ program }: Host, node: ts.Node): boolean {
  const route = ownerOf(node);
  const calls = (call: ts.Node | undefined, name: string): boolean => {
    const callees = call && ts.isCallExpression(call) ? program.flow.valuesOf(call.expression) : [];
    return callees.length > 0 && callees.every(({ module }) => module === name);
  };
  const decorators = ts.isMethodDeclaration(route) ? (ts.getDecorators(route) ?? []) : [];
  return calls(route.parent, 'fastify') || decorators.some(({ expression }) => calls(expression, '@nestjs/common'));
}

function isParsed(host: Host, body: ts.Node): boolean {
  const { program } = host;
  const isParser = (node: ts.Node): boolean =>
    ts.isCallExpression(node) &&
    program.flow
      .valuesOf(node.expression)
      .some(
        ({ module, path }) =>
          path.at(-1) === 'createMcpExpressApp' ||
          (/^(express|body-parser)$/.test(module ?? '') && path.at(-1) === 'json'),
      );
  const isTested = (node: ts.Node): boolean =>
    ts.isCallExpression(node) &&
    program.sdkNameOf(node.expression) === 'isInitializeRequest' &&
    node.arguments.some((given) => squeezed(unwrap(given)) === squeezed(body));
  const isOfRequest = startsOf(program, body).every(
    (start) => ts.isParameter(start) || (isAccess(start) && keyOf(start) === 'body'),
  );
  return (
    host.nodes.some(isTested) ||
    (isOfRequest &&
      (isInParsingRoute(host, body) || host.nodes.some((node) => fileOf(node) === fileOf(body) && isParser(node))))
  );
}

/**
 * Whether `toWebRequest` is safe at a place. It reads a body that is not parsed yet, and it throws on a bad `Host`,
 * which ends the process under Express 4 and `node:http`.
 */
export function canConvertRequest(host: Host, { body }: RequestParts, place: ts.Node): boolean {
  const { project } = host.program;
  const owner = project.packageOf(fileOf(place));
  const express = semver.validRange(rangeOf(project, owner, 'express'));
  const isRouted = !host.nodes.some(
    (node) =>
      ts.isCallExpression(node) &&
      /(^|\.)create(Secure)?Server$/.test(node.expression.getText()) &&
      node.arguments.some((given) => host.program.flow.functionsOf(given).length > 0) &&
      !host.program.flow.callees.has(node),
  );
  const catches = isInParsingRoute(host, place) || (express !== null && semver.ltr('4.999.0', express));
  return (
    body !== undefined &&
    hasModifier(ownerOf(place), ts.SyntaxKind.AsyncKeyword) &&
    (catchAround(place) !== undefined || (catches && isRouted)) &&
    isParsed(host, body)
  );
}
