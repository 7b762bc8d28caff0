// The short helpers that go in the one file that uses them, and how a later run knows them there.
import { memoize } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import { commentDigestOf, commentTextsAbove } from './helper-digests.js';
import { helpersFor, namesOfHelpers } from './helper-library.js';
import { releasedHelpers } from './helper-releases.js';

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

/** By the helper's name, the name that a file has for its own copy. The copy is known by its comment. */
export const inlinedHelpersOf = memoize(
  (source: ts.SourceFile): ReadonlyMap<string, ts.Identifier> =>
    new Map(
      source.statements
        .filter((statement) => ts.isFunctionDeclaration(statement) || ts.isTypeAliasDeclaration(statement))
        .flatMap((declaration) => {
          const comment = commentTextsAbove(declaration).at(-1);
          const name = comment && namesByComment().get(commentDigestOf(comment));
          return name && declaration.name?.text.startsWith(name) ? [[name, declaration.name]] : [];
        }),
    ),
);
