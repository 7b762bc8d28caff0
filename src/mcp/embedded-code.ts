// Code that uses SDK v1 where no transform rewrites it: in a component, a script with no extension, or a string.
import { loadsOf } from '../analysis/loads.js';
import { modulesNamedIn } from '../analysis/named-modules.js';
import { closure, memoize } from '../engine/collections.js';
import { isIgnoredByComment } from '../engine/comment-markers.js';
import { embedsCode } from '../engine/paths.js';
import type { Project } from '../engine/project.js';
import { ts } from '../engine/syntax/compiler.js';
import { hasModifier, isInvocation, literalText, methodCall } from '../engine/syntax/nodes.js';
import { nodesOf, parseSource } from '../engine/syntax/parse.js';
import { bindingOf } from '../engine/syntax/scopes.js';
import { V1 } from './sdk/routes.js';

export interface Script {
  file: string;
  text: string;
  /** What it loads, each with its place in the file. */
  loads: { module: string; offset: number }[];
}

/** A script element, or the front matter of Astro. */
const BLOCK = /^---\r?\n(?<front>[^]*?)^---|<script\b(?:"[^"]*"|'[^']*'|[^>"'])*>(?<body>[^]*?)<\/script/dgim;

/** The markup around a script may show code that never runs. */
function scriptsIn(file: string, whole: string): Script[] {
  const ranges = whole.startsWith('#!')
    ? [[0, whole.length]]
    : Array.from(whole.matchAll(BLOCK), ({ indices }) => indices!.groups!['front'] ?? indices!.groups!['body']!);
  return ranges.map(([start = 0, end]) => {
    const text = whole.slice(start, end);
    const source = parseSource(`${file}.ts`, text);
    const loads =
      'defect' in source
        ? modulesNamedIn(text).map((module) => ({ module, offset: start + text.indexOf(module) }))
        : loadsOf(source).flatMap(({ module, node }) => (module ? { module, offset: start + node.getStart() } : []));
    return { file, text, loads };
  });
}

const scriptsOf = memoize((texts: Project['original']) =>
  [...texts].flatMap(([file, text]) => (embedsCode(file, text) ? scriptsIn(file, text) : [])),
);

export const embeddedScriptsOf = (project: Project): Script[] => scriptsOf(project.original);

const LOAD_OF_V1 = new RegExp(`\\b(from|import|require)[\\s(]*\\\\?['"\`]${V1}/`);

/** The calls that run text as code, or save it to be run. */
const RUNS_TEXT = /(^|\.)(eval\w*|Function|Worker|Script|import|(run|spawn|exec|fork|write|outputFile)\w*)$/;

/** Where the value of a node goes next, as far as names show it. */
function usesOf(project: Project, node: ts.Node): readonly ts.Node[] {
  const { parent } = node;
  // Of the calls that take a function, only `map` is known to give back what it returns.
  if (ts.isFunctionLike(node) && isInvocation(parent) && methodCall(parent)?.name !== 'map') return [];
  const declaration = ts.isReturnStatement(parent) ? ts.findAncestor(parent, ts.isFunctionLike) : parent;
  if (!declaration) return [];
  if (!ts.isVariableDeclaration(declaration) && !ts.isFunctionDeclaration(declaration))
    return ts.isStatement(declaration) || ts.isSourceFile(declaration) ? [] : [declaration];
  const { name } = declaration;
  if (!name || !ts.isIdentifier(name)) return [];
  const isExported = hasModifier(ts.findAncestor(declaration, ts.isStatement)!, ts.SyntaxKind.ExportKeyword);
  const imports = (isExported ? [...project.sources.values()] : [])
    .filter(({ text }) => text.includes(name.text))
    .flatMap((source) => nodesOf(source).filter(ts.isImportSpecifier))
    .filter((specifier) => (specifier.propertyName ?? specifier.name).text === name.text);
  return [name, ...imports.map((specifier) => specifier.name)].flatMap((found) => bindingOf(found)?.references ?? []);
}

const runs = (node: ts.Node): boolean =>
  (isInvocation(node) && RUNS_TEXT.test(node.expression.getText())) ||
  (ts.isArrayLiteralExpression(node) && node.elements.some((flag) => /^(-e|--eval)$/.test(literalText(flag) ?? '')));

/** A generator of projects gives each a manifest, and so a copy of the SDK, of its own. */
const writesManifest = ({ text }: ts.SourceFile): boolean => new RegExp(`${V1}\\\\?['"]:\\s*\\\\?['"\`]`).test(text);

/** The strings that load SDK v1, and are run or saved. A sample in a prompt or in a help text is neither. */
export const runStringsOf = memoize((project: Project): ts.Node[] =>
  [...project.sources.values()]
    .filter((source) => source.text.includes(`${V1}/`) && !writesManifest(source))
    .flatMap(nodesOf)
    .filter((node) => (ts.isStringLiteralLike(node) || ts.isTemplateLiteralToken(node)) && LOAD_OF_V1.test(node.text))
    .filter((node) => !isIgnoredByComment(node.getSourceFile(), node.getStart(), 'left-alone'))
    .filter((node) => [...closure([node], (from) => usesOf(project, from))].some(runs)),
);
