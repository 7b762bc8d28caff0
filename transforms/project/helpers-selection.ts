// Which helpers a module lacks, and which of its copies lack a branch that the code now needs.
import type { Load } from '../../src/analysis/loads.js';
import { closure } from '../../src/engine/collections.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { descendants, invocationOf, keyOf, unwrap } from '../../src/engine/syntax/nodes.js';
import { isPasted } from '../../src/engine/syntax/parse.js';
import { bindingOf } from '../../src/engine/syntax/scopes.js';
import {
  OPTIONS_TYPE,
  dependsOnOptions,
  optionsOf,
  optionsReadIn,
  parseHelper,
  tailored,
} from '../../src/mcp/helper-branches.js';
import { copiesIn, type Copy } from '../../src/mcp/helper-copies.js';
import { helpersFor, type Helper } from '../../src/mcp/helper-library.js';

export interface Selection {
  missing: Helper[];
  /** Copies that are as they were written, each with what replaces it. */
  outdated: { copy: ts.Statement; helper: Helper }[];
  /** Copies that would have to be replaced too, with the options that they have no code for. */
  edited: { copy: ts.Statement; name: string; options: string[] }[];
}

/** The names in an import of the helper module. */
export const namesLoadedBy = ({ node }: Load): ts.Identifier[] =>
  descendants(ts.isCallExpression(node) ? node.parent : node).filter(ts.isIdentifier);

/** The keys of the objects that the helpers are given last, written out there or in a variable. */
export const optionsPassedTo = (names: readonly ts.Node[]): string[] =>
  names
    .flatMap((name) => bindingOf(name)?.references ?? [])
    .filter((use) => !isPasted(use))
    .flatMap((helper) => invocationOf(helper)?.arguments?.at(-1) ?? [])
    .map((last) =>
      unwrap((bindingOf(last)?.declarations[0] as ts.VariableDeclaration | undefined)?.initializer ?? last),
    )
    .filter(ts.isObjectLiteralExpression)
    .flatMap(({ properties }) => properties.flatMap((member) => keyOf(member) ?? []));

const declarationIn = (code: string): ts.Statement => parseHelper(code).statements[0]!;

export function selectHelpers(
  requested: readonly string[],
  passed: readonly string[],
  module: ts.SourceFile | undefined,
): Selection {
  const copies = module ? copiesIn(module) : new Map<string, Copy>();
  const library = helpersFor(requested);
  const selection: Selection = { missing: [], outdated: [], edited: [] };
  /** Notes what the module needs of a helper, and gives the helper if it is written now. */
  const select = (helper: Helper, wanted: readonly string[]): Helper | undefined => {
    const copy = copies.get(helper.name)?.statements[0];
    // A branch that a copy has stays: code that was not read may pass its option.
    const present = copy ? optionsOf(copy) : [];
    const written = tailored(helper, new Set([...wanted, ...present]));
    if (!copy) {
      selection.missing.push(written);
      return written;
    }
    const needed = dependsOnOptions(helper) ? optionsOf(declarationIn(written.code)) : [];
    const options = needed.filter((option) => !present.includes(option) && !optionsReadIn(copy).includes(option));
    if (options.length === 0) return undefined;
    if (copies.get(helper.name)!.state === 'edited')
      return void selection.edited.push({ copy, name: helper.name, options });
    selection.outdated.push({ copy, helper: written });
    return written;
  };
  const read: string[] = [];
  const names = closure(requested, (name) => {
    const helper = library.find((found) => found.name === name);
    if (!helper || name === OPTIONS_TYPE) return [];
    const written = select(helper, passed);
    if (written && dependsOnOptions(written)) read.push(...optionsReadIn(declarationIn(written.code)));
    // A copy that stays may be of an earlier release, and needs only what it has.
    return written?.uses ?? helper.uses.filter((used) => copies.has(used));
  });
  const type = library.find(({ name }) => name === OPTIONS_TYPE && names.has(name));
  if (type) select(type, [...passed, ...read]);
  const rankOf = ({ name }: Helper): number => library.findIndex((helper) => helper.name === name);
  return { ...selection, missing: selection.missing.toSorted((a, b) => rankOf(a) - rankOf(b)) };
}
