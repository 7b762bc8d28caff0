// The edits to a call of `mcp-handler`'s `createMcpHandler`, which has lost its third argument.
import type { HandlerRoute } from './facts/mcp-handler.js';
import { isUndefined } from './facts/options.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import { UnusedCode } from '../../src/analysis/unused-code.js';
import type { Program } from '../../src/mcp/program.js';
import type { Edit } from '../../src/engine/edits.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { contains, descendants, isInvocation, keyOf, unwrap } from '../../src/engine/syntax/nodes.js';
import {
  appendMembers,
  commentsWithin,
  insertAt,
  removeMembers,
  replace,
  wrap,
} from '../../src/engine/syntax/rewrite.js';
import { indentOf, quoted, startsLine, styleAt } from '../../src/engine/syntax/style.js';
import type { Fix } from '../../src/engine/transform.js';
import { removeUnusedCode } from '../../src/analysis/unused-code-edits.js';

/** These move to the second argument. The others were for HTTP+SSE, or made the path. */
const KEPT = ['verboseLogs', 'onEvent'];
const PATH_KEYS = ['basePath', 'streamableHttpEndpoint'];

/** A member of the third argument, written for another object. */
function copyOf({ call, config }: HandlerRoute, key: string): string {
  const [given, value] = [call.arguments[2]!, config!.get(key)!];
  if (!contains(given, value))
    return `${key}: ${ts.isLeftHandSideExpression(given) ? given.getText() : `(${given.getText()})`}.${key}`;
  const member = ts.isMethodDeclaration(value) ? value : value.parent;
  return member.getText().replaceAll(`\n${indentOf(member)}`, '\n');
}

function withMembers(options: ts.Expression, members: readonly string[]): Edit[] {
  if (members.length === 0) return [];
  if (ts.isObjectLiteralExpression(options)) return appendMembers(options, options.properties, members);
  return isUndefined(options)
    ? [replace(options, `{ ${members.join(', ')} }`)]
    : wrap(options, '{ ...', `, ${members.join(', ')} }`);
}

/** Version 2 answers at every path that is routed to it. */
function atOnePath(program: Program, route: HandlerRoute, pathKeys: readonly string[]): Fix {
  const { call, path, routedPath } = route;
  if (path !== undefined && path === routedPath) return [];
  const helper = requestHelper(program.project, call, 'servedAt');
  if (path !== undefined) return [helper, ...wrap(call, `${helper.local}(${quoted(styleAt(call), path)}, `, ')')];
  const endpoint = requestHelper(program.project, call, 'endpointOf');
  const members = pathKeys.map((key) => copyOf(route, key)).join(', ');
  return [helper, endpoint, ...wrap(call, `${helper.local}(${endpoint.local}({ ${members} }), `, ')')];
}

export function withTwoArguments(program: Program, route: HandlerRoute): Fix {
  const { call, config, path } = route;
  const [, options, given] = call.arguments;
  const present = (keys: readonly string[]): string[] => keys.filter((key) => config!.has(key));
  const [kept, pathKeys] = [present(KEPT), path === undefined ? present(PATH_KEYS) : []];
  if (!given) return atOnePath(program, route, pathKeys);

  const copied = [...kept, ...pathKeys];
  const literal = unwrap(given);
  const unusedCode = new UnusedCode(program, (code) => !descendants(code, true).some(isInvocation));
  const members = ts.isObjectLiteralExpression(literal) ? literal.properties : undefined;
  const dropped = members?.filter((member) => !copied.includes(keyOf(member)!)) ?? (copied.length > 0 ? [] : [given]);
  for (const part of dropped) unusedCode.drop(part);
  unusedCode.sweep();
  const copies = kept.map((key) => copyOf(route, key));
  const comments = commentsWithin(given).filter(
    (comment) => !copies.some((copy) => copy.includes(comment.split('\n')[0]!)),
  );
  const lineBreak = `\n${indentOf(options!)}`;
  return [
    ...atOnePath(program, route, pathKeys),
    ...(comments.length > 0
      ? [
          insertAt(
            call,
            options!.getStart(),
            (startsLine(options!) ? '' : lineBreak) + comments.join(lineBreak) + lineBreak,
          ),
        ]
      : []),
    ...withMembers(options!, copies),
    ...removeMembers(call.arguments, [given]),
    ...removeUnusedCode(unusedCode),
  ];
}
