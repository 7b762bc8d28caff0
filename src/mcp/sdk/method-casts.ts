// A method of the SDK that is cast to a signature of the project's own before it is called.
import { ts } from '../../engine/syntax/compiler.js';

export type SignatureCast = ts.AsExpression & { type: ts.FunctionTypeNode };

export function signatureCastOf(callee: ts.Node): SignatureCast | undefined {
  if (ts.isParenthesizedExpression(callee)) return signatureCastOf(callee.expression);
  return ts.isAsExpression(callee) && ts.isFunctionTypeNode(callee.type) ? (callee as SignatureCast) : undefined;
}

/** The type of a registration's second parameter, if it is written out. */
export function configTypeIn({ type }: SignatureCast): ts.TypeLiteralNode | undefined {
  const config = type.parameters[1]?.type;
  return config && ts.isTypeLiteralNode(config) ? config : undefined;
}
