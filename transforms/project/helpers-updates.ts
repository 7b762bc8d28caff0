// Which copies of helpers a run can replace with today's, and which are needed after that.
import { closure } from '../../src/engine/collections.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { descendants, inTypeScript, isInvocation } from '../../src/engine/syntax/nodes.js';
import { pastedRangeOf } from '../../src/engine/syntax/parse.js';
import { optionsOf, tailored } from '../../src/mcp/helper-branches.js';
import { copiesIn, fits, isShadowedIn, topLevelNamesIn, type Copy } from '../../src/mcp/helper-copies.js';
import { helperNamed, helpersFor, type Helper } from '../../src/mcp/helper-library.js';
import { isHelperModule } from '../../src/mcp/helper-module.js';

export interface Upkeep {
  /** Each copy that is replaced, with the helpers in its place: those that the file lacks, and then itself. */
  updates: Map<Copy, Helper[]>;
  unneeded: Copy[];
}

/** A class, or a variable that holds an object. Two copies of one would not know of each other. */
const isStateful = ({ statements: [statement] }: Copy): boolean =>
  ts.isClassDeclaration(statement!) ||
  (ts.isVariableStatement(statement!) &&
    descendants(statement, true).some((node) => isInvocation(node) || ts.isObjectLiteralExpression(node)));

/** `used` are the names in the file that the project's own code uses. */
export function upkeepOf(source: ts.SourceFile, used: ReadonlySet<string>, mayUpdate: boolean): Upkeep {
  const copies = copiesIn(source);
  const all = [...copies.values()];
  const namesOf = (locals: Iterable<string>): string[] =>
    [...locals].flatMap((local) => all.find((copy) => copy.local === local)?.name ?? []);
  const usedByCopy = (name: string): string[] => namesOf(topLevelNamesIn(copies.get(name)?.statements ?? []));
  const options = new Set(all.flatMap(({ statements }) => optionsOf(statements[0]!)));
  const todays = (name: string): Helper => tailored(helperNamed(name)!, options);
  const isWritable = (name: string): boolean => inTypeScript(source) || !helperNamed(name)!.isType;

  const roots = namesOf(used);
  const edited = all.filter(({ state }) => state === 'edited').map(({ name }) => name);
  const updatable = new Set(
    all.filter(({ name, state }) => mayUpdate && state === 'outdated' && helperNamed(name)).map(({ name }) => name),
  );
  const usedAfter = (name: string): string[] =>
    updatable.has(name) || !copies.has(name) ? todays(name).uses.filter(isWritable) : usedByCopy(name);

  for (;;) {
    const kept = closure([...roots, ...edited], usedAfter);
    // Old code keeps all that it was written against.
    const old = [...kept].filter(
      (name) => (copies.get(name)?.state ?? 'current') !== 'current' && !updatable.has(name),
    );
    const pinned = closure(old, usedByCopy);
    const isBlocked = (name: string): boolean => {
      const after = closure([name], usedAfter);
      const isUnfit = (part: string): boolean =>
        copies.has(part) && !updatable.has(part)
          ? !fits(copies.get(part)!, 'helper')
          : isHelperModule(source)
            ? isShadowedIn(source, todays(part))
            : !pastedRangeOf(source) && !todays(part).isShort && !todays(part).isType;
      const leavesState = (part: string): boolean =>
        kept.has(part) && !after.has(part) && isStateful(copies.get(part)!);
      return (
        pinned.has(name) ||
        (roots.includes(name) && !copies.get(name)!.hasSameSignature) ||
        [...after].some(isUnfit) ||
        [...closure([name], usedByCopy)].some(leavesState)
      );
    };
    const blocked = [...updatable].filter((name) => kept.has(name) && isBlocked(name));
    for (const name of blocked) updatable.delete(name);
    if (blocked.length > 0) continue;

    const lacking = new Set([...kept].filter((name) => !copies.has(name)));
    const inPlaceOf = ({ name }: Copy): Helper[] => {
      const parts = closure([name], usedAfter);
      const added = helpersFor([name]).filter((helper) => parts.has(helper.name) && lacking.delete(helper.name));
      return [...added.map((helper) => helper.name), name].map(todays);
    };
    const needed = closure(roots, usedAfter);
    return {
      updates: new Map(
        all.filter(({ name }) => kept.has(name) && updatable.has(name)).map((copy) => [copy, inPlaceOf(copy)]),
      ),
      unneeded: all.filter(({ name, state }) => !(state === 'edited' ? needed : kept).has(name)),
    };
  }
}
