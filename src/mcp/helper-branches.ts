// A helper is copied without its branches for the options that nothing passes.
import { unique } from '../engine/collections.js';
import { Revision, type Edit } from '../engine/edits.js';
import { ts } from '../engine/syntax/compiler.js';
import { descendants, isAccess, keyOf } from '../engine/syntax/nodes.js';
import { nodesOf, parseSource } from '../engine/syntax/parse.js';
import { removeMembers, removeRange, replace } from '../engine/syntax/rewrite.js';
import { bindingOf } from '../engine/syntax/scopes.js';
import type { Helper } from './helper-library.js';

/** In `runtime/`, options have this type, and a variable that holds them has this name. */
export const OPTIONS_TYPE = 'Translation';
const OPTIONS_NAME = 'translation';

const isOption = (node: ts.Node): node is ts.PropertyAccessExpression =>
  ts.isPropertyAccessExpression(node) && ts.isIdentifier(node.expression) && node.expression.text === OPTIONS_NAME;

/** The option without which a test fails: the `a` of `translation.a?.[key] && other`. */
function optionRequiredBy(test: ts.Node): string | undefined {
  if (isOption(test)) return test.name.text;
  if (isAccess(test) || ts.isCallExpression(test)) return optionRequiredBy(test.expression);
  const isConjunction = ts.isBinaryExpression(test) && test.operatorToken.getText() === '&&';
  return isConjunction ? optionRequiredBy(test.left) : undefined;
}

export const parseHelper = (code: string): ts.SourceFile => parseSource('helper.ts', code) as ts.SourceFile;

/** The options that some code has branches for. */
const branchOptionsIn = (code: ts.Node): string[] =>
  unique(descendants(code).flatMap((node) => (ts.isIfStatement(node) && optionRequiredBy(node.expression)) || []));

/** The options that some code reads. */
export const optionsReadIn = (code: ts.Node): string[] =>
  descendants(code).flatMap((node) => (isOption(node) ? node.name.text : []));

function removeWithComment(node: ts.Node): Edit {
  const [comment] = ts.getLeadingCommentRanges(node.getSourceFile().text, node.pos) ?? [];
  return removeRange(node, comment?.pos ?? node.getStart(), node.end);
}

/** Makes one change at a time, as each may leave more to remove. */
function pruned(code: string, changeAt: (node: ts.Node) => Edit[]): string {
  for (const node of nodesOf(parseHelper(code))) {
    const edits = changeAt(node);
    if (edits.length > 0) return pruned(new Revision(code, edits).text, changeAt);
  }
  return code;
}

const isUnused = ({ name }: ts.VariableDeclaration | ts.BindingElement): boolean =>
  ts.isIdentifier(name) ? bindingOf(name)!.references.length === 0 : name.elements.length === 0;

/** The code without the branches for other options, and without the variables that only those use. */
function withBranchesFor(options: ReadonlySet<string>, code: string): string {
  if (!code.includes(`if (${OPTIONS_NAME}.`)) return code;
  return pruned(code, (node) => {
    if (ts.isIfStatement(node)) {
      const option = optionRequiredBy(node.expression);
      if (option === undefined || options.has(option)) return [];
      return [node.elseStatement ? replace(node, node.elseStatement.getText()) : removeWithComment(node)];
    }
    if (ts.isVariableStatement(node) && !ts.isSourceFile(node.parent))
      return node.declarationList.declarations.every(isUnused) ? [removeWithComment(node)] : [];
    const unused = ts.isObjectBindingPattern(node) ? node.elements.filter(isUnused) : [];
    return unused.length > 0 ? removeMembers((node as ts.ObjectBindingPattern).elements, unused) : [];
  });
}

/** The type of the options, without the optional members that are not among these. */
const withMembers = (options: ReadonlySet<string>, code: string): string =>
  pruned(code, (node) =>
    ts.isPropertySignature(node) &&
    ts.isInterfaceDeclaration(node.parent) &&
    node.questionToken &&
    !options.has(keyOf(node)!)
      ? [removeWithComment(node)]
      : [],
  );

/** The helper as it is written for these options. */
export function tailored(helper: Helper, options: ReadonlySet<string>): Helper {
  if (helper.name === OPTIONS_TYPE) return { ...helper, code: withMembers(options, helper.code) };
  const code = withBranchesFor(options, helper.code);
  if (code === helper.code) return helper;
  const names = descendants(parseHelper(code)).flatMap((node) => (ts.isIdentifier(node) ? node.text : []));
  return {
    ...helper,
    code,
    javaScript: {
      ...helper.javaScript,
      code: withBranchesFor(options, helper.javaScript.code),
      checkedCode: withBranchesFor(options, helper.javaScript.checkedCode),
    },
    uses: helper.uses.filter((name) => names.includes(name)),
    imports: helper.imports.filter(({ local }) => names.includes(local)),
  };
}

/** The options that a declaration is written for. */
export const optionsOf = (declaration: ts.Statement): string[] =>
  ts.isInterfaceDeclaration(declaration)
    ? declaration.members.flatMap((member) => keyOf(member) ?? [])
    : branchOptionsIn(declaration);

export const dependsOnOptions = ({ name, code }: Helper): boolean =>
  name === OPTIONS_TYPE || code.includes(`${OPTIONS_NAME}.`);
