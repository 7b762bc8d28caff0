// What a bundler's config leaves out of the bundle, read as data.
import picomatch from 'picomatch';
import { closure } from '../../src/engine/collections.js';
import { packageNameOf, sectionsDeclaring, type Manifest } from '../../src/engine/manifest.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { descendants, isAccess, keyOf, literalText, methodCall, valueOfMember } from '../../src/engine/syntax/nodes.js';
import { nodesOf } from '../../src/engine/syntax/parse.js';
import { bindingOf } from '../../src/engine/syntax/scopes.js';

export interface Bundler {
  /** Found in the name or the text of a config. */
  signature: RegExp;
  /** What it leaves out by default: the manifest's `dependencies` and peers, or every package. */
  leavesOut?: 'dependencies' | 'all';
  /** The option that lists what to bundle all the same. */
  bundles?: RegExp;
  /** Whether that option names packages, and so cannot name one module. */
  bundlesPackages?: boolean;
  /** Whether `zod` in a list of externals does not stand for `zod/v4` too. */
  isExact?: boolean;
}

export const TSUP: Bundler = {
  signature: /\b(tsup|tsdown)\b/,
  leavesOut: 'dependencies',
  bundles: /^(noExternal|alwaysBundle)$/,
};

/** The first that fits counts. The last is esbuild, Bun and whatever drives them. */
const BUNDLERS: readonly Bundler[] = [
  TSUP,
  { signature: /webpack-node-externals/, leavesOut: 'all', bundles: /^(allow|white)list$/, isExact: true },
  { signature: /esbuild-node-externals/, leavesOut: 'dependencies', bundles: /^allowList$/, bundlesPackages: true },
  { signature: /rollup-plugin-node-externals/, leavesOut: 'dependencies', bundles: /^exclude$/, isExact: true },
  { signature: /vite-plugin-externalize-deps/, leavesOut: 'dependencies', bundles: /^except$/, isExact: true },
  { signature: /\bvite\b[^]*\bssr\b/, leavesOut: 'all', bundles: /^noExternal$/, bundlesPackages: true, isExact: true },
  {
    signature: /\b(rollup|rolldown|webpack|rspack|vite)(\.\w+)*\.config\b|['"](rollup|rolldown|webpack|vite)['"]/,
    isExact: true,
  },
  { signature: /esbuild|\b[Bb]un\b|\bbundling\b|\.config\./ },
];

const EXTERNALS = /^(externals?|externalModules|neverBundle|server\w*ExternalPackages)$/;

export interface BundlerConfig {
  bundler: Bundler;
  /** The values of the options that leave modules out, and of those that put them in. */
  externals: ts.Node[];
  bundled: ts.Node[];
}

export function bundlerConfigOf(source: ts.SourceFile, fileName: string): BundlerConfig | undefined {
  const words = nodesOf(source).flatMap((node) =>
    ts.isIdentifier(node) || ts.isStringLiteral(node) ? node.getText() : [],
  );
  const bundler = BUNDLERS.find(({ signature }) => signature.test([fileName, ...words].join(' ')));
  if (!bundler) return undefined;
  const valuesUnder = (key: RegExp | undefined): ts.Node[] =>
    nodesOf(source)
      .filter(
        (node) =>
          ts.isPropertyAssignment(node) || ts.isShorthandPropertyAssignment(node) || ts.isMethodDeclaration(node),
      )
      .filter((member) => key?.test(keyOf(member) ?? ''))
      .map(valueOfMember);
  return { bundler, externals: valuesUnder(EXTERNALS), bundled: valuesUnder(bundler.bundles) };
}

/** The nodes of an expression, and of the variables and functions that it uses. */
export const partsOf = (value: ts.Node): ts.Node[] => [
  ...closure(descendants(value), (node) => {
    const declaration = ts.isIdentifier(node) ? bindingOf(node)?.declarations[0] : undefined;
    const isFollowed = declaration && (ts.isVariableDeclaration(declaration) || ts.isFunctionDeclaration(declaration));
    if (declaration && ts.isBindingElement(declaration)) return [declaration];
    return isFollowed ? descendants(declaration) : [];
  }),
];

function regExpOf({ text }: ts.RegularExpressionLiteral): RegExp | undefined {
  try {
    return new RegExp(text.slice(1, text.lastIndexOf('/')), text.slice(text.lastIndexOf('/') + 1));
  } catch {
    return undefined;
  }
}

/** The names, patterns and sections of the manifest in an option that stand for a module. */
export function matchesIn(value: ts.Node, module: string, manifest: Manifest, isExact = false): ts.Node[] {
  const parts = partsOf(value);
  // A function that is given a name is likely to test a prefix.
  const coversSubpaths = !isExact || parts.some(ts.isFunctionLike);
  const name = packageNameOf(module);
  const sections: string[] = coversSubpaths || name === module ? sectionsDeclaring(manifest, name) : [];
  const matches = parts.filter((part) => {
    if (ts.isRegularExpressionLiteral(part)) return regExpOf(part)?.test(module);
    if (isAccess(part) || ts.isBindingElement(part) || ts.isImportSpecifier(part))
      return sections.includes(keyOf(part) ?? '');
    const text = ts.isStringLiteralLike(part) ? literalText(part) : undefined;
    if (!text) return part === value && part.kind === ts.SyntaxKind.TrueKeyword;
    return (
      picomatch.isMatch(module, text, { bash: true }) ||
      (coversSubpaths && module.startsWith(text.replace(/\/?$/, '/')))
    );
  });
  // `Object.keys(dependencies).filter((name) => name !== 'zod')` takes the name off the list.
  const filters = parts.flatMap((part) =>
    ts.isCallExpression(part) && methodCall(part)?.name === 'filter' ? part.arguments : [],
  );
  const tested = filters.flatMap(partsOf);
  return matches.some((match) => tested.includes(match)) ? [] : matches;
}
