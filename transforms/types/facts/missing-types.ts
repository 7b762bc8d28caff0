// The errors that only say that a package's types are not at hand. The project's own compiler, which has them, gives none of these.
import { ts } from '../../../src/engine/syntax/compiler.js';
import { isInvocation } from '../../../src/engine/syntax/nodes.js';
import { isShippedModule } from '../../../src/mcp/types/shipped.js';
import { isAny, isUnresolved } from '../../sdk/facts/assignability.js';
import type { CompilerError } from './errors.js';
import { nodeAt, nodesBelow } from './positions.js';

const MODULE_NOT_FOUND = [2307, 2580, 2591, 2664, 2792, 2882, 7016];
const UNTYPED_PARAMETER = [7006, 7019, 7031];
const UNTYPED_CALL = 2347;
export const UNUSED_DIRECTIVE = 2578;

/** Whether a function stands where a type that is `any` here would have given its parameters theirs. */
function hasUntypedContext(checker: ts.TypeChecker, node: ts.Node | undefined): boolean {
  if (!node || ts.isStatement(node)) return false;
  const { parent } = node;
  if (isInvocation(parent) && parent.expression !== node && isAny(checker.getTypeAtLocation(parent.expression)))
    return true;
  const wanted = ts.isExpression(node) ? checker.getContextualType(node) : undefined;
  return (wanted !== undefined && isAny(wanted)) || hasUntypedContext(checker, parent);
}

export function isCausedByMissingTypes({ program, source, start, code }: CompilerError): boolean {
  const [checker, node] = [program.getTypeChecker(), nodeAt(source, start)];
  if (MODULE_NOT_FOUND.includes(code) && ts.isStringLiteralLike(node))
    return !node.text.startsWith('.') && !isShippedModule(node.text);
  if (UNTYPED_PARAMETER.includes(code)) return hasUntypedContext(checker, ts.findAncestor(node, ts.isFunctionLike));
  if (code !== UNUSED_DIRECTIVE) return code === UNTYPED_CALL;
  const isUntyped = (part: ts.Node): boolean => {
    const wanted = ts.isExpression(part) ? checker.getContextualType(part) : undefined;
    return [checker.getTypeAtLocation(part), wanted].some((type) => type && isUnresolved({ checker }, type));
  };
  return nodesBelow(source, start)
    .filter((part) => ts.isExpression(part) || ts.isTypeReferenceNode(part))
    .some(isUntyped);
}
