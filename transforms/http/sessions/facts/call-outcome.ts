// What comes of one call when it is made again.
import { ingredientsOf, textPartsOf } from '../../../../src/analysis/ingredients.js';
import { isDynamicImport } from '../../../../src/analysis/loads.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import { isInvocation, literalText, methodCall, rootOf, type Invocation } from '../../../../src/engine/syntax/nodes.js';
import { realValuesOf } from '../../../../src/mcp/constants.js';
import { isOfFiles, isReadingMethod, outcomeOfLibraryCall, type Outcome } from '../../../../src/mcp/libraries.js';
import type { Program } from '../../../../src/mcp/program.js';
import { hasRole } from '../../../../src/mcp/sdk/roles.js';
import { isHttpTransport } from '../../../../src/mcp/serving.js';
import { effectOfCall, isOnSchema } from '../../../stdio/facts/call-effects.js';

/** The package's own manifest ships with its code. */
const readsManifest = (program: Program, call: Invocation): boolean =>
  ingredientsOf(program, call.arguments?.slice(0, 1) ?? [], (node) =>
    isInvocation(node) ? (node.arguments ?? []) : textPartsOf(node),
  ).some((part) => literalText(part)?.endsWith('package.json'));

/** What a call does by itself, apart from the project's own code that it runs. */
export function outcomeOfCall(program: Program, call: Invocation): Outcome {
  const method = methodCall(call);
  const isUniversal = /^(bind|then|catch|finally)$/.test(method?.name ?? '');
  const isSuper = call.expression.kind === ts.SyntaxKind.SuperKeyword;
  if (
    isUniversal ||
    isSuper ||
    isDynamicImport(call) ||
    isOnSchema(program, call) ||
    rootOf(call).getText() === 'console'
  )
    return 'same';
  if (ts.isNewExpression(call) && program.withRole(call, 'transport').some(isHttpTransport)) return 'same';
  const callees = realValuesOf(program, /^(call|apply)$/.test(method?.name ?? '') ? method!.receiver : call.expression);
  if (callees.length === 0) return isReadingMethod(call) ? 'same' : 'unknown';
  const outcomes = callees.map((callee): Outcome => {
    if (callee.kind === 'external' || callee.kind === 'opaque') {
      const outcome = outcomeOfLibraryCall(program, callee, call);
      return outcome === 'varies' && isOfFiles(callee) && readsManifest(program, call) ? 'same' : outcome;
    }
    if (!hasRole(callee, 'member') || !callee.owner) return 'same';
    return hasRole(callee.owner, 'client') || effectOfCall(program, call) === 'fallible' ? 'unknown' : 'same';
  });
  return (['lasts', 'unknown', 'varies'] as const).find((outcome) => outcomes.includes(outcome)) ?? 'same';
}
