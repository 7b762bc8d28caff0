// Tells which errors of the migrated code the old code had too.
import { groupBy } from '../../../src/engine/collections.js';
import { methodCall } from '../../../src/engine/syntax/nodes.js';
import { markedBy, mismatchedCallOf, withoutLayout, type CompilerError } from './errors.js';

/** What is kept of an error once its checker, which can fill the heap, is let go. */
export interface Fingerprint {
  /** From the surest sign that two errors are one. A rewrite moves code, and changes the marked code or the names of its types. */
  matchKeys: readonly (string | undefined)[];
  /** The name that it cannot find. */
  unknownName: string | undefined;
  /** Code has this where a missing type would have narrowed it. */
  isAboutUnknown: boolean;
}

/** A registration is known by its first argument, which no rewrite changes. */
function registrationOf(error: CompilerError): string | undefined {
  const call = mismatchedCallOf(error);
  const kind = call && /^(?:register)?(tool|prompt|resource)$/i.exec(methodCall(call)?.name ?? '')?.[1];
  return kind && `${kind.toLowerCase()} ${withoutLayout(call.arguments![0]?.getText() ?? '')}`;
}

/** "Cannot find name" and "Cannot find namespace", in their several wordings. */
export const isUnknownName = ({ code }: CompilerError): boolean =>
  [2304, 2503, 2552, 2580, 2582, 2591, 2593].includes(code);

export function fingerprintOf(error: CompilerError): Fingerprint {
  const [{ code }, marked, words] = [error, markedBy(error), error.lines.join()];
  return {
    matchKeys: [`${code} ${marked} ${words}`, `${code} ${marked}`, `${code} ${words}`, registrationOf(error)],
    unknownName: isUnknownName(error) ? marked : undefined,
    isAboutUnknown: /type '(unknown|\{\})'/i.test(words),
  };
}

/** Each old error excuses one, by the first few of its keys. A name that was unknown is a global of a package that is not installed. */
export function withoutOld(errors: readonly Fingerprint[], old: readonly Fingerprint[], matchKeys = 4): Fingerprint[] {
  const unknown = new Set(old.map(({ unknownName }) => unknownName));
  let left = errors.filter(({ unknownName }) => unknownName === undefined || !unknown.has(unknownName));
  for (let index = 0; index < matchKeys; index++) {
    const keyOf = (error: Fingerprint): string | undefined => error.matchKeys[index];
    const unmatched = groupBy(old, keyOf);
    left = left.filter((error) => keyOf(error) === undefined || !unmatched.get(keyOf(error))?.pop());
    old = [...unmatched.values()].flat();
  }
  return left;
}
