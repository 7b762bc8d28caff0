// Places that name SDK v1 without loading it: above all, a bundler's list of externals.
import { findNodeAtLocation, parseTree, type Node } from 'jsonc-parser';
import semver from 'semver';
import { loadsOf } from '../../src/analysis/loads.js';
import { groupBy, unique } from '../../src/engine/collections.js';
import { packageNameOf } from '../../src/engine/manifest.js';
import { defineMessages } from '../../src/engine/messages.js';
import { basename, embedsCode, isWithin } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { keyOf, literalText } from '../../src/engine/syntax/nodes.js';
import { nodesOf } from '../../src/engine/syntax/parse.js';
import { insertAt, removeMembers, replace } from '../../src/engine/syntax/rewrite.js';
import { indentOf, quoted, startsLine, styleAt } from '../../src/engine/syntax/style.js';
import { fixed, manual, review, type Observation } from '../../src/engine/transform.js';
import { declaresDependencies, isLockfile } from '../../src/engine/workspace.js';
import { packageUsesOf } from '../../src/mcp/package-uses.js';
import { SCOPE, V1, isV1, isV2 } from '../../src/mcp/sdk/routes.js';
import type { Migration } from '../../src/mcp/settings.js';

const MESSAGES = defineMessages({
  externals: `The bundler now treats the SDK v2 modules as it treated \`${V1}\`.`,
  'stale-alias': `This entry of \`paths\` is for \`${V1}\`, which the migrated code no longer imports. Delete the entry.`,
  'stale-name': ({ isPath }: { isPath: boolean }) =>
    `This names \`${V1}\`, which the migrated code no longer uses. ${isPath ? 'Point it at the SDK v2 package, usually `@modelcontextprotocol/server`.' : 'Update it if it should cover the SDK v2 packages.'}`,
});

const LIST_OF_PACKAGES =
  /external|^(transpilePackages|inline|include|exclude|allowlist|neverBundle|alwaysBundle|bundledPackages|allowModules)$/i;
const FLAG = new RegExp(`(--external[:= ]|-e )(\\\\?['"]?)${V1}(/[\\w./*-]*)?\\2`, 'g');

interface Replacements {
  /** Some bundlers match a whole specifier, so subpaths are listed too. */
  modules: string[];
  keepsV1: boolean;
}

function replacementsAt(project: Project, file: string): Replacements {
  const { dir } = project.packageOf(file);
  const uses = project.packages
    .filter((owner) => owner.selected && isWithin(owner.dir, dir))
    .map(packageUsesOf(project));
  const loaded = uses.flatMap(({ modules }) =>
    [...modules].filter(([module, { isTestOnly }]) => isV2(module) && !isTestOnly).map(([module]) => module),
  );
  return {
    modules: unique([...loaded.map(packageNameOf), ...loaded]).sort(),
    keepsV1: uses.some(({ modules }) => [...modules.keys()].some(isV1)),
  };
}

const isInPackageList = (node: ts.Node): boolean =>
  ts.findAncestor(
    node.parent.parent,
    (outer) =>
      ((ts.isPropertyAssignment(outer) || ts.isVariableDeclaration(outer)) &&
        LIST_OF_PACKAGES.test(keyOf(outer) ?? '')) ||
      (ts.isCallExpression(outer) && LIST_OF_PACKAGES.test(outer.expression.getText())),
  ) !== undefined;

/** As in a copy of a manifest, which loads nothing. */
const isGivenAVersion = ({ parent }: ts.Node): boolean =>
  ts.isPropertyAssignment(parent) && semver.validRange(literalText(parent.initializer)) !== null;

function inList(
  members: readonly ts.Node[],
  named: readonly ts.Node[],
  { modules, keepsV1 }: Replacements,
): Observation[] {
  const [first, ...others] = named as [ts.Node, ...ts.Node[]];
  const list = first.parent.getText();
  const textFor = (module: string): string => {
    const name = quoted(styleAt(first), module);
    return ts.isPropertyAssignment(first)
      ? `${name}: ${first.initializer.getText().replace(new RegExp(`${V1}[\\w./-]*`), module)}`
      : name;
  };
  // This option of eslint-plugin-n refuses a subpath.
  const takesSubpaths = keyOf(first.parent.parent) !== 'allowModules';
  const missing = modules
    .filter((module) => takesSubpaths || module === packageNameOf(module))
    .filter((module) => !new RegExp(`['"]${module}['"]`).test(list))
    .map(textFor);
  const separator = startsLine(first) ? `,\n${indentOf(first)}` : ', ';
  if (keepsV1)
    return missing.length > 0
      ? [fixed(first, MESSAGES.externals(), [insertAt(first, first.getStart(), missing.join(separator) + separator)])]
      : [];
  const fix =
    missing.length > 0
      ? [replace(first, missing.join(separator)), ...(others.length > 0 ? removeMembers(members, others) : [])]
      : removeMembers(members, named);
  return [fixed(first, MESSAGES.externals(), fix)];
}

function inCode(source: ts.SourceFile, replacements: Replacements): Observation[] {
  const specifiers = new Set(
    loadsOf(source)
      .filter(({ module }) => module !== undefined)
      .map(({ specifier }) => specifier),
  );
  const mentions = nodesOf(source).filter(
    (node) =>
      (ts.isStringLiteralLike(node) || ts.isTemplateLiteralToken(node) || ts.isRegularExpressionLiteral(node)) &&
      /@modelcontextprotocol\\*\/sdk\b/.test(node.text) &&
      !/\s/.test(node.text) &&
      !specifiers.has(node),
  );
  const memberOf = (node: ts.Node): ts.Node | undefined =>
    ts.isArrayLiteralExpression(node.parent)
      ? node
      : ts.isPropertyAssignment(node.parent) && node.parent.name === node
        ? node.parent
        : undefined;
  const listed = mentions.filter(
    (node) => ts.isStringLiteralLike(node) && isV1(node.text) && memberOf(node) && isInPackageList(memberOf(node)!),
  );
  return [
    ...[
      ...groupBy(
        listed.map((node) => memberOf(node)!),
        ({ parent }) => parent,
      ),
    ].flatMap(([list, named]) =>
      inList(
        ts.isArrayLiteralExpression(list) ? list.elements : (list as ts.ObjectLiteralExpression).properties,
        named,
        replacements,
      ),
    ),
    ...mentions
      .filter((node) => !listed.includes(node))
      .flatMap((node) => {
        if (ts.isRegularExpressionLiteral(node) && isInPackageList(node))
          return fixed(node, MESSAGES.externals(), [replace(node, node.text.replace(/\\\/sdk\b/, '\\/[\\w-]+'))]);
        if (replacements.keepsV1) return [];
        const isPath = !ts.isRegularExpressionLiteral(node) && !/[(^$]/.test(node.getText().replaceAll('${', ''));
        return isPath && !isGivenAVersion(node)
          ? manual(node, MESSAGES['stale-name']({ isPath: true }))
          : review(node, MESSAGES['stale-name']({ isPath: false }));
      }),
  ];
}

/** The entries for SDK v1 in the `paths` of a tsconfig. */
function aliasesIn(file: string, text: string): Node[] {
  const root = /^[jt]sconfig.*\.json$/i.test(basename(file))
    ? parseTree(text, [], { allowTrailingComma: true })
    : undefined;
  const paths = root && findNodeAtLocation(root, ['compilerOptions', 'paths']);
  return paths?.type === 'object' ? paths.children!.filter(({ children }) => isV1(String(children![0]!.value))) : [];
}

function inText(file: string, text: string, { modules, keepsV1 }: Replacements): Observation[] {
  const flags = [...text.matchAll(FLAG)];
  const edited = flags.flatMap(({ 0: flag, 1: option, 2: quote, index }) => {
    const line = text.slice(text.lastIndexOf('\n', index) + 1, index);
    const isLater = !keepsV1 && line.includes(V1);
    if (line.includes(`${SCOPE}/`) && !isLater) return [];
    const replacement = isLater
      ? ''
      : [...modules.map((module) => option! + quote + module + quote), ...(keepsV1 ? [flag] : [])].join(' ');
    return fixed({ file, offset: index }, MESSAGES.externals(), [
      { file, start: isLater ? index - 1 : index, end: index + flag.length, text: replacement },
    ]);
  });
  const isImportMap = /^deno\.jsonc?$/.test(basename(file));
  const isManaged = (offset: number): boolean =>
    declaresDependencies(file) &&
    (text[offset - 1] === '$' ||
      /"bundled?Dependencies":\s*\[[^\]]*$/.test(text.slice(0, offset)) ||
      /^[^\s"']*["']?:/.test(text.slice(offset, offset + 200)));
  const aliases = keepsV1 ? [] : aliasesIn(file, text);
  const stale = keepsV1
    ? []
    : [...text.matchAll(new RegExp(`${V1}\\b`, 'g'))].filter(
        ({ index }) =>
          !isManaged(index) &&
          !aliases.some(({ offset, length }) => offset <= index && index < offset + length) &&
          !flags.some((flag) => flag.index <= index && index < flag.index + flag[0].length),
      );
  return [
    ...edited,
    ...aliases.map(({ offset, length }) =>
      (text.slice(offset, offset + length).includes(`node_modules/${V1}`) ? manual : review)(
        { file, offset },
        MESSAGES['stale-alias'](),
      ),
    ),
    ...stale.map(({ index }) => {
      const before = text.slice(text.lastIndexOf('\n', index) + 1, index);
      const isPath =
        isImportMap || /node_modules\/$|^(?!\s*#).*\b(from|import|require|resolve)[ (]*\\?['"`]$/.test(before);
      return (isPath ? manual : review)({ file, offset: index }, MESSAGES['stale-name']({ isPath }));
    }),
  ];
}

export const packageName: Migration = {
  id: 'package-name',
  after: ['helper-upkeep', 'codemod-markers'],
  role: 'needed',
  messages: MESSAGES,
  run: (project) =>
    [...project.texts]
      .filter(
        ([file, text]) =>
          /@modelcontextprotocol\\*\/sdk/.test(text) &&
          !isLockfile(file) &&
          !embedsCode(file, text) &&
          !file.endsWith('.patch'),
      )
      .flatMap(([file, text]) => {
        const replacements = replacementsAt(project, file);
        const source = project.sources.get(file);
        return replacements.modules.length === 0
          ? []
          : source
            ? inCode(source, replacements)
            : inText(file, text, replacements);
      }),
};
