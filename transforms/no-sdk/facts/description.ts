// What a server with no SDK says of itself in the handshake, and how other code can say the same.
import { loadsOf } from '../../../src/analysis/loads.js';
import { resolverOf } from '../../../src/analysis/resolve.js';
import { constantTextOf, startsOf } from '../../../src/analysis/sources.js';
import { writesTo } from '../../../src/analysis/writes.js';
import { unique } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  descendants,
  fileOf,
  isAccess,
  isWritten,
  keyOf,
  ownerOf,
  rootOf,
  squeezed,
  unwrap,
  valueOfMember,
  valueUnder,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf, isUseOfBinding } from '../../../src/engine/syntax/scopes.js';
import { styleOf } from '../../../src/engine/syntax/style.js';
import { callsLeadingTo } from '../../../src/mcp/call-graph.js';
import type { Program } from '../../../src/mcp/program.js';
import { objectsIn } from './branches.js';
import type { RawServer } from './servers.js';

/** The expressions that the handshake's result has under a key. */
export const describedAs = ({ program, descriptions }: RawServer, key: string): ts.Node[] =>
  unique(
    objectsIn(
      program,
      descriptions.flatMap(({ code }) => code),
    ).flatMap(({ node }) => valueUnder(node, key) ?? []),
  );

/** The capabilities that promise what is not served to new clients: to hear of changes, and tasks. */
export function unservedCapabilitiesOf(server: RawServer): string[] {
  const { flow } = server.program;
  const literalsIn = (node: ts.Node): ts.ObjectLiteralExpression[] | undefined => {
    const written = flow.valuesOf(node).map((value) => value.node);
    const isPlain = (found: ts.Node | undefined): found is ts.ObjectLiteralExpression =>
      !!found && ts.isObjectLiteralExpression(found) && found.properties.every((member) => keyOf(member) !== undefined);
    const untyped = written.filter((found) => !found || !ts.isTypeNode(found));
    return untyped.length > 0 && untyped.every(isPlain) && writesTo(server.program, node).length === 0
      ? untyped
      : undefined;
  };
  const promises = (offer: ts.Node): boolean =>
    literalsIn(offer)?.some(({ properties }) =>
      properties.some((member) => valueOfMember(member).getText() !== 'false'),
    ) ?? true;
  const isPromised = (name: string, capabilities: ts.Node): boolean =>
    literalsIn(capabilities)
      ?.flatMap((literal) => valueUnder(literal, name) ?? [])
      .some((offer) => name === 'tasks' || promises(offer)) ?? true;
  const all = describedAs(server, 'capabilities');
  return ['tools', 'prompts', 'resources', 'tasks'].filter(
    (name) => all.length === 0 || all.some((one) => isPromised(name, one)),
  );
}

/** An expression for the top level of a file: a node of that file, or members that are each a node or a text. */
export type ServerInfo = {
  home: ts.SourceFile;
  /** The last of the statements that declare what it reads. */
  after: ts.Statement | undefined;
  /** How the file that needs it names `home`, if that is another. */
  specifier?: string;
} & (
  | {
      node: ts.Node;
      /** It is an object that is the same whenever it is made, so the handshake can share it. */
      isConstant: boolean;
    }
  | { members: [key: ts.Node, value: ts.Node | string][] }
);

const topStatementOf = (node: ts.Node): ts.Statement =>
  ts.findAncestor(node, ({ parent }) => ts.isSourceFile(parent)) as ts.Statement;

/** A constant or an import of a file. */
function isModuleConstant(name: ts.Node): boolean {
  const { declarations: [declaration] = [], references = [] } = bindingOf(name) ?? {};
  if (!declaration || references.some(isWritten) || !ts.isSourceFile(ownerOf(declaration))) return false;
  const statement = topStatementOf(declaration);
  return ts.isVariableStatement(statement) || ts.isImportDeclaration(statement);
}

/** Whether an expression has the same value at the top level of its file. The environment may be loaded later. */
const isPortable = (node: ts.Node): boolean =>
  descendants(node, true).every((part) =>
    ts.isIdentifier(part)
      ? isUseOfBinding(part)
        ? isModuleConstant(part)
        : (part.parent as ts.NamedDeclaration).name === part
      : part.kind !== ts.SyntaxKind.ThisKeyword &&
        !ts.isFunctionLike(part) &&
        !ts.isCallLikeExpression(part) &&
        !ts.isAwaitExpression(part),
  );

function formOf(program: Program, given: ts.Node): ServerInfo | undefined {
  const sole = (nodes: readonly (ts.Node | undefined)[]): ts.Node | undefined =>
    nodes.length === 1 ? nodes[0] : undefined;
  const lastDeclarationFor = (nodes: readonly ts.Node[]): ts.Statement | undefined =>
    nodes
      .flatMap((node) => descendants(node, true).filter(isUseOfBinding))
      .map((name) => topStatementOf(bindingOf(name)!.declarations[0]!))
      .filter((statement) => !ts.isImportDeclaration(statement))
      .toSorted((a, b) => a.pos - b.pos)
      .at(-1);
  const node = unwrap(given);
  const home = node.getSourceFile();
  if (isPortable(node) && !descendants(node).some((part) => isAccess(part) && writesTo(program, part).length > 0)) {
    const isConstant =
      ts.isObjectLiteralExpression(node) &&
      node.properties.map(valueOfMember).every((value) => ts.isStringLiteralLike(value) || ts.isIdentifier(value));
    return { home, after: lastDeclarationFor([node]), node, isConstant };
  }
  const literal = sole(
    program.flow.valuesOf(node).flatMap((value) => (value.node && ts.isTypeNode(value.node) ? [] : [value.node])),
  );
  if (!literal || !ts.isObjectLiteralExpression(literal) || writesTo(program, node).length > 0) return undefined;
  const members = literal.properties.flatMap((member): [ts.Node, ts.Node | string][] => {
    if (keyOf(member) === undefined) return [];
    const isMovable = (part: ts.Node): boolean =>
      fileOf(part) === home.fileName &&
      isModuleConstant(rootOf(part)) &&
      isPortable(part) &&
      writesTo(program, part).length === 0;
    const start = sole(startsOf(program, valueOfMember(member), isMovable));
    const value = start && isMovable(start) ? start : constantTextOf(program, valueOfMember(member));
    return value === undefined ? [] : [[member.name!, value]];
  });
  const after = lastDeclarationFor(members.flatMap(([, value]) => (typeof value === 'string' ? [] : value)));
  return members.length === literal.properties.length ? { home, after, members } : undefined;
}

/** `serverInfo` with its strings written out, so that any file can hold it. */
function textsOf(program: Program, given: ts.Node, home: ts.SourceFile): ServerInfo | undefined {
  const [literal, ...others] = startsOf(program, given);
  if (!literal || others.length > 0 || !ts.isObjectLiteralExpression(literal) || writesTo(program, given).length > 0)
    return undefined;
  const members = literal.properties.flatMap((member): [ts.Node, string][] => {
    const text = keyOf(member) === undefined ? undefined : constantTextOf(program, valueOfMember(member));
    return text === undefined ? [] : [[member.name!, text]];
  });
  return members.length === literal.properties.length ? { home, after: undefined, members } : undefined;
}

/** How the options in a file can name the server. Undefined where only the handshake knows. */
export function serverInfoFor(server: RawServer, source: ts.SourceFile): ServerInfo | undefined {
  const { program, http, stdin } = server;
  const all = describedAs(server, 'serverInfo');
  if (unique(all.map(squeezed)).length !== 1 || unique(all.map(fileOf)).length !== 1) return undefined;
  const form = formOf(program, all[0]!);
  if (form?.home === source) {
    const sites = [...http.flatMap(({ site, handler }) => [site, handler]), ...stdin];
    const uses = [...callsLeadingTo(program, sites)].filter((use) => use.getSourceFile() === source);
    if (uses.every(({ pos }) => (form.after?.end ?? 0) <= pos)) return form;
  } else if (
    form &&
    styleOf(form.home).modules === 'esm' &&
    !program.graph.reach(form.home.fileName).has(source.fileName)
  ) {
    const specifier = loadsOf(source).find(
      ({ node, module, kind }) =>
        kind === 'load' &&
        ts.isImportDeclaration(node) &&
        !node.importClause?.isTypeOnly &&
        resolverOf(program.project).resolve(source.fileName, module!) === form.home.fileName,
    )?.module;
    // A test's mock of that file would lack the new export.
    const isMocked = program.graph.sources.some(
      ({ fileName, text }) => program.graph.isTest(fileName) && /\.(do)?mock\w*\(/i.test(text),
    );
    if (specifier && ts.isExternalModule(form.home) && !isMocked) return { ...form, specifier };
  }
  return textsOf(program, all[0]!, source);
}
