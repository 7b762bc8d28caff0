// `Server` and `Client` took the types of their requests, notifications and results. In SDK v2 they are not generic.
import { requestHelper } from '../../src/mcp/helper-imports.js';
import { programOf } from '../../src/mcp/program.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { contains, descendants } from '../../src/engine/syntax/nodes.js';
import { insertAt, replaceRange } from '../../src/engine/syntax/rewrite.js';
import { bindingOf } from '../../src/engine/syntax/scopes.js';
import { fixed, type Fix, type Observation } from '../../src/engine/transform.js';
import { MESSAGES } from './imports-messages.js';

type Generic = ts.TypeReferenceNode | ts.NewExpression | ts.ExpressionWithTypeArguments;

const isGeneric = (node: ts.Node): node is Generic =>
  (ts.isTypeReferenceNode(node) || ts.isNewExpression(node) || ts.isExpressionWithTypeArguments(node)) &&
  node.typeArguments !== undefined;

const nameOf = (node: Generic): ts.Node => (ts.isTypeReferenceNode(node) ? node.typeName : node.expression);

/** Whether the arguments declare a name with `infer`, or hold the only uses of one that the file declares. */
const areNeeded = (node: Generic, generics: readonly Generic[]): boolean =>
  node
    .typeArguments!.flatMap((type) => descendants(type))
    .some((part) => {
      const binding = bindingOf(part);
      const isOwn = binding?.declarations.every((declaration) => !ts.isImportSpecifier(declaration));
      return (
        ts.isInferTypeNode(part) ||
        (isOwn && binding!.references.every((use) => generics.some((generic) => contains(generic, use))))
      );
    });

function withoutArguments(project: Project, node: Generic, generics: readonly Generic[]): Fix {
  const [name, types] = [nameOf(node), node.typeArguments!];
  const { text } = node.getSourceFile();
  if (!ts.isTypeReferenceNode(node) || !areNeeded(node, generics))
    return [replaceRange(node, name.end, text.indexOf('>', types.end) + 1, '')];
  const helper = requestHelper(project, node, 'WithMessages', true);
  return [helper, insertAt(node, node.getStart(), `${helper.local}<`), replaceRange(node, name.end, types.pos, ', ')];
}

export function typeArgumentRemovals(project: Project): Observation[] {
  const program = programOf(project);
  const generics = program.nodes
    .filter(isGeneric)
    .filter((node) => /^(Server|Client)$/.test(program.v1NameOf(nameOf(node)) ?? ''));
  return generics.map((node) =>
    fixed(node, MESSAGES['type-arguments'](nameOf(node)), withoutArguments(project, node, generics)),
  );
}
