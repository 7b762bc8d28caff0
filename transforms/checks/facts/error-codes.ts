// Error codes that the project sends, in the range that the specification now keeps for itself.
import { ts } from '../../../src/engine/syntax/compiler.js';
import { fieldsNamed } from '../../../src/analysis/fields.js';
import { ingredientsOf } from '../../../src/analysis/ingredients.js';
import type { Program } from '../../../src/mcp/program.js';

const RESERVED = /^-32_?0[2-9]\d$/;
/** Code that names the new revision is taken to mean by these what the specification does. */
const DEFINED = /^-32_?02[012]$/;

export function reservedCodesOf(program: Program): ts.Node[] {
  const codes = program.nodes.filter(
    (node) =>
      ts.isPrefixUnaryExpression(node) &&
      RESERVED.test(node.getText()) &&
      !(DEFINED.test(node.getText()) && node.getSourceFile().text.includes('2026-07-28')),
  );
  if (codes.length === 0) return [];
  const isProtocolError = (callee: ts.Node): boolean =>
    callee.kind === ts.SyntaxKind.SuperKeyword || /^(Mcp|Protocol)Error$/.test(program.sdkNameOf(callee) ?? '');
  const thrown = program.invocations
    .filter((call) => !program.inTest(call) && isProtocolError(call.expression))
    .flatMap((call) => call.arguments?.[0] ?? []);
  const sent = new Set(ingredientsOf(program, [...thrown, ...fieldsNamed(program, 'code').map(({ value }) => value)]));
  return codes.filter((code) => sent.has(code));
}
