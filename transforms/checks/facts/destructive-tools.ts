// The tools that say that they destroy data, and whether they ask for confirmation first.
import { fieldBeside, fieldsNamed, type Field } from '../../../src/analysis/fields.js';
import { ingredientsOf } from '../../../src/analysis/ingredients.js';
import { constantTextOf, startsOf } from '../../../src/analysis/sources.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { descendants, isInvocation, keyOf, outermost, valueUnder } from '../../../src/engine/syntax/nodes.js';
import { realValuesOf } from '../../../src/mcp/constants.js';
import { dependentsOf } from '../../../src/mcp/dependents.js';
import type { Program } from '../../../src/mcp/program.js';
import { requestsOf, returnedQuestionsOf } from '../../../src/mcp/question-sites.js';

export interface DestructiveTool {
  /** Where it gets the hint. */
  node: ts.Node;
  /** Undefined when the hint is given to tools that cannot be named. */
  name: string | undefined;
}

const isTrue = (node: ts.Node): boolean => node.kind === ts.SyntaxKind.TrueKeyword;

/** The name beside the annotations, or the first argument of the call that is given them. */
function nameAround(program: Program, annotations: Field): string | undefined {
  const { parent } = outermost(annotations.holder);
  const given = isInvocation(parent) ? parent.arguments?.[0] : undefined;
  return constantTextOf(program, fieldBeside(program, annotations, 'name')?.value ?? given);
}

/** An argument such as `confirm` makes the caller say so. */
function takesConfirmation(program: Program, annotations: Field): boolean {
  const schema = fieldBeside(program, annotations, 'inputSchema')?.value;
  return (
    schema !== undefined &&
    ingredientsOf(program, [schema], (node) => descendants(node, true)).some(
      (node) => ts.isObjectLiteralElement(node) && /confirm/i.test(keyOf(node) ?? ''),
    )
  );
}

function toolsHintedBy(program: Program, { site, value, holder }: Field): DestructiveTool[] {
  const starts = startsOf(program, value);
  if (!starts.some(isTrue) || valueUnder(holder, 'readOnlyHint')?.kind === ts.SyntaxKind.TrueKeyword) return [];
  const always = fieldsNamed(program, 'annotations').filter((annotations) => {
    const [only, ...others] = realValuesOf(program, annotations.value).filter(({ kind }) => kind === 'object');
    return starts.every(isTrue) && only?.node === holder && others.length === 0;
  });
  if (always.length === 0) return [{ node: site, name: undefined }];
  return always
    .filter((annotations) => !takesConfirmation(program, annotations))
    .map((annotations) => ({ node: annotations.site, name: nameAround(program, annotations) }));
}

export function unconfirmedToolsOf(program: Program): DestructiveTool[] {
  const tools = fieldsNamed(program, 'destructiveHint').flatMap((hint) => toolsHintedBy(program, hint));
  if (tools.length === 0) return [];
  const questions = [
    ...requestsOf(program).flatMap(({ node, methods }) => (methods.includes('elicitation/create') ? node : [])),
    ...returnedQuestionsOf(program),
  ].map((node) => ({ node, askers: dependentsOf(program, [node]).get('tools/call') }));
  const mayAsk = ({ node, name }: DestructiveTool): boolean =>
    questions.some(
      (question) =>
        program.inGroupOf(question.node, node) &&
        question.askers !== undefined &&
        (name === undefined || question.askers === 'all' || question.askers.has(name)),
    );
  return tools.filter((tool) => !mayAsk(tool));
}
