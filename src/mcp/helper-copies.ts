// The copies of helpers that a file holds: whether each is as a release wrote it, and whether today's code can use it.
import { closure, memoize } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import { importedName } from '../engine/syntax/imports.js';
import { descendants, inTypeScript } from '../engine/syntax/nodes.js';
import { bindingOf } from '../engine/syntax/scopes.js';
import { optionsOf, tailored } from './helper-branches.js';
import { digestsOf, headDigestOf, parsedHelper, signatureOf, type Naming } from './helper-digests.js';
import { declarationsOf, declaredName, helperBehind, inlinedHelpersOf, isKnownHelper } from './helper-inlined.js';
import { helperNamed, type Helper } from './helper-library.js';
import { isHelperModule } from './helper-module.js';
import { releasesOf } from './helper-releases.js';

export interface Copy {
  /** Its name in `runtime/`, and in the file. */
  name: string;
  local: string;
  /** With its overloads. */
  statements: readonly ts.Statement[];
  /** `current`: as this release writes it. `outdated`: as an earlier one did. */
  state: 'current' | 'outdated' | 'edited';
  /** Whether it takes and gives what this release's helper of its name does. */
  hasSameSignature: boolean;
}

/** As release 0.1 wrote them, these have another signature, but accept every call that this release writes. */
const TAKE_TODAYS_CALLS = new Set([
  'fromZod3',
  'fromZod4',
  'fromClosedZod3',
  'adaptSchemas',
  'ArgumentsOf',
  'AdaptedSchema',
  'AdaptedConfig',
]);

/** Release 0.1 spelled the signatures of these otherwise, and meant the same. */
const RESPELLED = new Set([
  'FlatArguments',
  'FlatCallback',
  'FlatContext',
  'Flattened',
  'flatContext',
  'withFlatContext',
  'MAX_MESSAGE_LENGTH',
  'MAX_REQUEST_BYTES',
  'STORED_TASKS',
  'SchemaInput',
  'SseAgent',
  'StatelessAgent',
  'UNTOLD_HANDLES',
  'addTask',
  'forGenai',
  'newEraRequests',
  'translatedInputs',
  'workerRoute',
]);

/** The statement at the top of its file that declares what an identifier names. */
function topLevelDeclarationOf(identifier: ts.Identifier): ts.Node | undefined {
  const [declaration] = bindingOf(identifier)?.declarations ?? [];
  const holder = ts.findAncestor(declaration?.parent, (at) => ts.isFunctionLike(at) || ts.isBlock(at));
  return holder || !declaration || ts.isTypeParameterDeclaration(declaration) ? undefined : declaration;
}

/** The names from the top of its file that some code uses. */
export const topLevelNamesIn = (code: readonly ts.Node[]): string[] =>
  code
    .flatMap((node) => descendants(node))
    .flatMap((node) => (ts.isIdentifier(node) && topLevelDeclarationOf(node) ? node.text : []));

function namingOf(names: ReadonlyMap<string, string>): Naming {
  return (identifier) => {
    const declaration = topLevelDeclarationOf(identifier);
    if (!declaration) return identifier.text;
    if (ts.isImportSpecifier(declaration) || ts.isBindingElement(declaration))
      return importedName(declaration) ?? identifier.text;
    const isZod = (): boolean => /['"]zod(\/v\d)?['"]/.test(ts.findAncestor(declaration, ts.isStatement)!.getText());
    return names.get(identifier.text) ?? (isZod() ? 'z' : identifier.text);
  };
}

const todaysSignatureOf = memoize((helper: Helper) => signatureOf(helper, helperNamed));

function copyOf(name: string, statements: readonly ts.Statement[], nameOf: Naming): Copy {
  const [first] = statements as [ts.Statement];
  const found = { name, local: declaredName(first)!, statements };
  const digests = digestsOf(statements, nameOf);
  const isAmong = (known: readonly string[]): boolean => digests.every((digest) => known.includes(digest));
  const helper = helperNamed(name);
  const today = helper && parsedHelper(tailored(helper, new Set(optionsOf(first))), inTypeScript(first));
  if (today && isAmong(digestsOf(...today))) return { ...found, state: 'current', hasSameSignature: true };
  const isSame = ({ signature }: { signature: string }): boolean =>
    helper !== undefined && (RESPELLED.has(name) || signature === todaysSignatureOf(helper));
  const release = releasesOf(name).find(({ digests: known }) => isAmong(known));
  if (release) return { ...found, state: 'outdated', hasSameSignature: isSame(release) };
  const hasSameSignature =
    today !== undefined &&
    (releasesOf(name).every(isSame) || headDigestOf(statements, nameOf) === headDigestOf(...today));
  return { ...found, state: 'edited', hasSameSignature };
}

/** By their names in `runtime/`. Outside the helper module, one without a comment counts only if it is unedited. */
export const copiesIn = memoize((source: ts.SourceFile): ReadonlyMap<string, Copy> => {
  const isModule = isHelperModule(source);
  const inlined = new Map(isModule ? [] : [...inlinedHelpersOf(source)].map(([name, { text }]) => [text, name]));
  if (!isModule && inlined.size === 0) return new Map();
  const declarations = declarationsOf(source);
  const locals = isModule
    ? [...declarations.keys()].filter((local) => local !== undefined)
    : closure(inlined.keys(), (local) => topLevelNamesIn(declarations.get(local) ?? []));
  const names = new Map(
    [...locals].flatMap((local) => {
      const name = inlined.get(local) ?? (isModule ? [local].find(isKnownHelper) : helperBehind(local));
      return name && declarations.has(local) ? [[local, name]] : [];
    }),
  );
  const copies = [...names].map(([local, name]) => copyOf(name, declarations.get(local)!, namingOf(names)));
  return new Map(
    copies
      .filter(({ local, state }) => isModule || inlined.has(local) || state !== 'edited')
      .map((copy) => [copy.name, copy]),
  );
});

/** Whether today's code can call it. An outdated one serves no new helper, which may rely on what was mended in it. */
export const fits = ({ name, state, hasSameSignature }: Copy, user: 'project' | 'helper'): boolean =>
  TAKE_TODAYS_CALLS.has(name) || (hasSameSignature && (user === 'project' || state !== 'outdated'));

/** Whether a name that the helper takes from a package, or from the platform, means something else in a module. */
export const isShadowedIn = (module: ts.SourceFile, { globals, imports }: Helper): boolean =>
  [...globals, ...imports.map(({ local }) => local)].some((name) => declarationsOf(module).has(name));

/** Whether a file has, or can be given, a helper that works with the copies that are there. */
export function suitsCopiesIn(source: ts.SourceFile, wanted: string): boolean {
  const copies = copiesIn(source);
  const needed = closure([wanted], (name) =>
    (copies.get(name)?.state ?? 'current') === 'current' ? (helperNamed(name)?.uses ?? []) : [],
  );
  return [...needed].every((name) => {
    const [copy, helper] = [copies.get(name), helperNamed(name)];
    if (copy) return fits(copy, name === wanted ? 'project' : 'helper');
    return !helper || !isHelperModule(source) || !isShadowedIn(source, helper);
  });
}
