// The short helpers that go in the one file that uses them, and how a later run knows them there.
import { memoize } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import { helpersFor, namesOfHelpers, type Helper } from './helper-library.js';

const wordsOf = (comment: string): string => comment.replace(/[\s*/]+/g, ' ').trim();

let commented: Helper[] | undefined;

const commentedHelpers = (): Helper[] =>
  (commented ??= helpersFor(namesOfHelpers(({ isShort }) => isShort)).filter(({ comment }) => comment));

/** By the helper's name, the name that a file has for its own copy. The copy is known by its comment. */
export const inlinedHelpersOf = memoize((source: ts.SourceFile): ReadonlyMap<string, ts.Identifier> => {
  const declarations = source.statements.filter(
    (statement) => ts.isFunctionDeclaration(statement) || ts.isTypeAliasDeclaration(statement),
  );
  return new Map(
    commentedHelpers().flatMap((helper) => {
      const copy = declarations.find(
        (declaration) =>
          declaration.name?.text.startsWith(helper.name) &&
          wordsOf(source.text.slice(declaration.pos, declaration.getStart())).endsWith(wordsOf(helper.comment)),
      );
      return copy ? [[helper.name, copy.name!]] : [];
    }),
  );
});
