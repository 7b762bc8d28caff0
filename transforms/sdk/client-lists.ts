// A list method of SDK v2 walks every page, stops at 64, and asks no server that lacks the capability. `request` does not.
import { ts } from '../../src/engine/syntax/compiler.js';
import { requestImport } from '../../src/engine/syntax/imports.js';
import { descendants, inTypeScript, keyOf, outermost, ownerOf } from '../../src/engine/syntax/nodes.js';
import { insertAt, renameKey, replaceRange, wrap } from '../../src/engine/syntax/rewrite.js';
import { indentOf, quoted, startsLine, styleAt } from '../../src/engine/syntax/style.js';
import { fixed, manual, type Fix, type Observation } from '../../src/engine/transform.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import type { Program, SdkCall } from '../../src/mcp/program.js';
import { CLIENT } from '../../src/mcp/sdk/routes.js';
import { MESSAGES } from './client-messages.js';
import {
  clientCallsOf,
  fakesOf,
  isListedByOwnServer,
  isPagedByOwnServer,
  callsOnlyOwnServer,
} from './facts/clients.js';
import { isExpectedToReject } from './facts/assertions.js';

const METHODS = new Map([
  ['listTools', 'tools/list'],
  ['listPrompts', 'prompts/list'],
  ['listResources', 'resources/list'],
  ['listResourceTemplates', 'resources/templates/list'],
]);

function mayDiffer(program: Program, { call, name }: SdkCall): boolean {
  const method = METHODS.get(name)!;
  return (
    !callsOnlyOwnServer(program, call) ||
    isPagedByOwnServer(program, method) ||
    !isListedByOwnServer(program, method) ||
    isExpectedToReject(call)
  );
}

/** The compiler cannot infer the result of a generic call whose own cursor it feeds, as it does in a loop. */
function annotation({ call, name }: SdkCall): Fix {
  const awaited = outermost(call).parent;
  const declaration = awaited.parent;
  const loop = ts.findAncestor(call, (node) => ts.isIterationStatement(node, false));
  const isCircular =
    ts.isAwaitExpression(awaited) &&
    ts.isVariableDeclaration(declaration) &&
    !declaration.type &&
    loop !== undefined &&
    ownerOf(loop) === ownerOf(call) &&
    descendants(loop).some((node) => keyOf(node) === 'nextCursor');
  if (!isCircular || !inTypeScript(call)) return [];
  const type = requestImport(call, CLIENT, `L${name.slice(1)}Result`, true);
  return [type, insertAt(call, declaration.name.end, `: ${type.local}`)];
}

function asRequest(found: SdkCall): Fix {
  const { call, access, name } = found;
  const [params] = call.arguments;
  const method = `method: ${quoted(styleAt(call), METHODS.get(name)!)}`;
  const request =
    !params || params.getText() === 'undefined'
      ? [replaceRange(call, params?.getStart() ?? call.end - 1, params?.end ?? call.end - 1, `{ ${method} }`)]
      : wrap(params, `{ ${method}, ${params.getText() === 'params' ? '' : 'params: '}`, ' }');
  return [renameKey(access, 'request'), ...request, ...annotation(found)];
}

/** `client.method(…)` becomes `helper(client, …)`. */
function throughHelper(program: Program, { call, receiver }: SdkCall, name: string): Fix {
  const helper = requestHelper(program.project, call, name);
  const [first] = call.arguments;
  const opening = first && startsLine(first) ? `\n${indentOf(first)}` : '';
  return [
    helper,
    { ...insertAt(call, receiver.getStart(), `${helper.local}(${opening}`), wraps: call.getWidth() },
    replaceRange(call, receiver.end, call.arguments.pos, !first ? '' : opening ? ',' : ', '),
  ];
}

const canBeArgument = ({ call, receiver, access }: SdkCall): boolean =>
  !ts.isOptionalChain(call) && receiver.kind !== ts.SyntaxKind.SuperKeyword && call.expression === access;

const mayRunOwnMethod = (program: Program, { access }: SdkCall): boolean =>
  program.flow.functionsOf(access).some((fn) => !program.inTest(fn));

export function lists(program: Program): Observation[] {
  const calls = clientCallsOf(program, ...METHODS.keys()).filter((found) => mayDiffer(program, found));
  // `callTool` checks a result only against a list that `listTools` has fetched, or a definition that it is given.
  const checkedBy = ({ call, name }: SdkCall): SdkCall[] =>
    name !== 'listTools' || program.inTest(call)
      ? []
      : clientCallsOf(program, 'callTool').filter(
          (other) =>
            !program.inTest(other.call) &&
            program.inGroupOf(call, other.call) &&
            callsOnlyOwnServer(program, other.call) === callsOnlyOwnServer(program, call),
        );
  const handled = new Set<SdkCall>();
  return calls.flatMap((found): Observation[] => {
    if (handled.has(found)) return [];
    const toolCalls = checkedBy(found);
    const siblings = calls.filter((other) => toolCalls.length > 0 && checkedBy(other)[0]?.call === toolCalls[0]!.call);
    const together = siblings.length > 0 ? [...siblings, ...toolCalls] : [found];
    for (const sibling of siblings) handled.add(sibling);
    const [fake] = together.flatMap((other) => (program.inTest(other.call) ? [] : fakesOf(program, other)));
    const unclear = together.find(
      (other) =>
        other.call.arguments.some(ts.isSpreadElement) ||
        mayRunOwnMethod(program, other) ||
        (siblings.length > 0 && !canBeArgument(other)),
    );
    if (fake ?? unclear)
      return [manual(found.access, MESSAGES['whole-list'](found.access, METHODS.get(found.name)!, fake))];
    const fix =
      siblings.length === 0
        ? asRequest(found)
        : [
            ...siblings.flatMap((other) => throughHelper(program, other, 'listToolsPage')),
            ...toolCalls.flatMap((other) => throughHelper(program, other, 'callListedTool')),
          ];
    return [fixed(found.access, MESSAGES['one-page'](found.access), fix)];
  });
}
