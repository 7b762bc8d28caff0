// The helpers that go in the one file that uses them, and how a later run knows them there.
import { groupBy, memoize } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import { contains, keyOf } from '../engine/syntax/nodes.js';
import { isPasted } from '../engine/syntax/parse.js';
import { commentDigestOf, commentTextsAbove } from './helper-digests.js';
import { helpersFor, isHelper, namesOfHelpers } from './helper-library.js';
import { releasedHelpers, releasesOf } from './helper-releases.js';

let byComment: ReadonlyMap<string, string> | undefined;

/** The names of the helpers that are short, or were in some release, by the digests of their comments. */
function namesByComment(): ReadonlyMap<string, string> {
  if (byComment) return byComment;
  const short = helpersFor(namesOfHelpers(({ isShort }) => isShort));
  const released = [...releasedHelpers().values()]
    .flat()
    .filter(({ name, isShort }) => isShort ?? short.some((helper) => helper.name === name));
  return (byComment = new Map([
    ...released.flatMap(({ name, comment }) => (comment ? [[comment, name] as const] : [])),
    ...short.flatMap(({ name, comment }) => (comment ? [[commentDigestOf(comment), name] as const] : [])),
  ]));
}

export function declaredName(statement: ts.Statement): string | undefined {
  if (!ts.isVariableStatement(statement)) return ts.isImportEqualsDeclaration(statement) ? undefined : keyOf(statement);
  const [first, second] = statement.declarationList.declarations;
  const isRequire = /^require\(/.test(first!.initializer?.getText() ?? '');
  return second || isRequire ? undefined : keyOf(first!);
}

/** The statements that declare each name at the top of a file. */
export const declarationsOf = memoize((source: ts.SourceFile): ReadonlyMap<string | undefined, ts.Statement[]> =>
  groupBy(source.statements, declaredName),
);

export const isKnownHelper = (name: string): boolean => isHelper(name) || releasesOf(name).length > 0;

/** A copy gets a number if its name is taken. */
export const helperBehind = (local: string): string | undefined =>
  [local, local.replace(/\d$/, '')].find(isKnownHelper);

function helperDeclaredBy(statement: ts.Statement): string | undefined {
  if (isPasted(statement)) return helperBehind(declaredName(statement) ?? '');
  if (
    !ts.isFunctionDeclaration(statement) &&
    !ts.isTypeAliasDeclaration(statement) &&
    !ts.isInterfaceDeclaration(statement)
  )
    return undefined;
  const comment = commentTextsAbove(statement).at(-1);
  const name = comment && namesByComment().get(commentDigestOf(comment));
  return name && statement.name?.text.startsWith(name) ? name : undefined;
}

/** By the helper's name, the name that a file has for its own copy. Outside the region, a copy is known by its comment. */
export const inlinedHelpersOf = memoize(
  (source: ts.SourceFile): ReadonlyMap<string, ts.Identifier> =>
    new Map(
      source.statements.flatMap((statement) => {
        const name = helperDeclaredBy(statement);
        const declaration = ts.isVariableStatement(statement) ? statement.declarationList.declarations[0] : statement;
        return name ? [[name, (declaration as ts.NamedDeclaration).name as ts.Identifier]] : [];
      }),
    ),
);

/** Whether a node is in a helper that was copied into the user's file, and so is not the user's code. */
export const isInHelper = (node: ts.Node): boolean =>
  [...inlinedHelpersOf(node.getSourceFile()).values()].some(({ parent }) => contains(parent, node));
