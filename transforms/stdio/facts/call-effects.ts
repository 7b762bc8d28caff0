// What a call does by itself, apart from the project's own code that it runs.
import { isDynamicImport } from '../../../src/analysis/loads.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { bodyOf, methodCall, rootOf, type Invocation } from '../../../src/engine/syntax/nodes.js';
import { effectOfLibraryCall, isReadingMethod, worstOf, type Effect } from '../../../src/mcp/libraries.js';
import { isLogCall } from '../../../src/mcp/logging.js';
import type { Program } from '../../../src/mcp/program.js';
import { appMethodOf } from '../../../src/mcp/sdk/ext-apps.js';
import { hasRole, isZod } from '../../../src/mcp/sdk/roles.js';

/** The flow analysis takes the `length` of a schema for a number, and loses the rest of the chain. */
export function isOnSchema(program: Program, call: Invocation): boolean {
  return program.flow.valuesOf(rootOf(call)).some(({ module }) => isZod(module));
}

export function effectOfCall(program: Program, call: Invocation): Effect {
  if (isLogCall(call)) return 'observable';
  if (isDynamicImport(call)) return 'fallible';
  const isUniversal = /^(bind|call|apply|then|catch|finally)$/.test(methodCall(call)?.name ?? '');
  if (call.expression.kind === ts.SyntaxKind.SuperKeyword) return 'timeless';
  if (isUniversal && !/^(call|apply)$/.test(methodCall(call)!.name)) return 'timeless';
  const callees = program.flow
    .valuesOf(isUniversal ? methodCall(call)!.receiver : call.expression)
    .filter(({ kind, node }) => !(node && program.inTest(node)) && !(kind === 'function' && !bodyOf(node!)));
  if (callees.every(({ kind }) => kind === 'primitive') && isOnSchema(program, call)) return 'timeless';
  if (callees.length === 0) return isReadingMethod(call) || ts.isOptionalChain(call) ? 'fallible' : 'once';
  return worstOf(
    callees.map((callee) => {
      if (appMethodOf(callee)) return 'timeless';
      if (callee.kind === 'external' || callee.kind === 'opaque') return effectOfLibraryCall(program, callee, call);
      if (!hasRole(callee, 'member')) return 'timeless';
      const [name = ''] = callee.path;
      return /^(connect|close|start)$/.test(name)
        ? 'once'
        : /^(send|notif|request$)/.test(name)
          ? 'fallible'
          : 'timeless';
    }),
  );
}
