// The rewrite that sends a question through the context of its call, instead of through the server.
import { removeUnusedCode } from '../../../src/analysis/unused-code-edits.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  inTypeScript,
  isArgument,
  isInlineFunction,
  isRepeatable,
  methodCall,
  outermost,
} from '../../../src/engine/syntax/nodes.js';
import { insertAt, replace } from '../../../src/engine/syntax/rewrite.js';
import { quoted, styleAt } from '../../../src/engine/syntax/style.js';
import type { Fix } from '../../../src/engine/transform.js';
import { ContextPassing } from '../../../src/mcp/context-passing/context-passing.js';
import { contextUseAt, mayChange, type ContextUse } from '../../../src/mcp/context-passing/context-use.js';
import { mayReachOtherClient } from '../../../src/mcp/context-passing/holders.js';
import { LocalNames } from '../../../src/mcp/context-passing/local-names.js';
import { isNamedInCode } from '../../../src/mcp/context-passing/other-users.js';
import { contextOwnerOf } from '../../../src/mcp/context-passing/signatures.js';
import { unusedAfter } from '../../../src/mcp/context-passing/unused-servers.js';
import type { Program } from '../../../src/mcp/program.js';
import type { Request } from '../../../src/mcp/question-sites.js';
import { sitesByHandlerOf } from '../../../src/mcp/call-paths.js';

/** The method of `ctx.mcpReq` that does the same for an old client, and has the same type. */
function counterpartOf(program: Program, { name }: Request, call: ts.CallExpression): string | undefined {
  if (name === 'elicitInput') return name;
  if (name === 'createMessage') return inTypeScript(call) ? undefined : 'requestSampling';
  // `send` asks within the request, and a plain JSON response has no room for that.
  const isSent = name === 'request' || (name === 'listRoots' && call.arguments.length === 0);
  return isSent && !isNamedInCode(program, call, 'enableJsonResponse') ? 'send' : undefined;
}

/** A callback that is written in an argument sees the context of the function that makes that call. */
function contextAround(program: Program, call: ts.Node, name: string): ContextUse | undefined {
  const owner = contextOwnerOf(call);
  const isCallback = isInlineFunction(owner) && isArgument(owner) && !sitesByHandlerOf(program).has(owner);
  return isCallback ? contextAround(program, outermost(owner).parent, name) : contextUseAt(program, call, name);
}

/** Undefined unless every one of the questions can be rewritten. */
export function throughContextFix(program: Program, requests: readonly Request[]): Fix | undefined {
  const rewrites = requests.flatMap((request) => {
    const { call, access } = methodCall(request.node) ?? {};
    if (!call || !request.given || !isRepeatable(call.expression) || ts.isOptionalChain(call)) return [];
    const [method, use] = [counterpartOf(program, request, call), contextAround(program, call, request.name)];
    return method && use && mayChange(program, use, 'questions') && !mayReachOtherClient(program, call)
      ? [{ call, access: access!, method, use }]
      : [];
  });
  if (rewrites.length < requests.length) return undefined;
  const replaced = rewrites.map(({ call, use }) => ({ ...use, node: call }));
  const unusedCode = unusedAfter(program, replaced);
  if (!unusedCode) return undefined;
  const uses = rewrites.map(({ use }) => use);
  const context = new ContextPassing(uses, unusedCode, new LocalNames());
  return [
    ...context.fix,
    ...removeUnusedCode(unusedCode),
    ...rewrites.flatMap(({ call, access, method, use }) => [
      replace(access, `${context.nameAt(use.node)}.mcpReq.${method}`),
      ...(method === 'send' && call.arguments.length === 0
        ? [insertAt(call, call.arguments.pos, `{ method: ${quoted(styleAt(call), 'roots/list')} }`)]
        : []),
    ]),
  ];
}
