// The edits that put the helper in front of a server's entries, with its options.
import { requestHelper } from '../../src/mcp/helper-imports.js';

import { loadsOf } from '../../src/analysis/loads.js';
import type { HttpKind } from './facts/entries.js';
import { entriesToWrapOf } from './facts/era-tests.js';
import { knownMethodsOf, mayTellCallersApart, missingListsOf, stabilitiesOf } from './facts/lists.js';
import type { RawServer } from './facts/servers.js';
import { SESSION_ID } from './facts/session-values.js';
import { groupBy } from '../../src/engine/collections.js';
import type { Edit } from '../../src/engine/edits.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { hasModifier, inTypeScript, literalText } from '../../src/engine/syntax/nodes.js';
import { endWithComments, insertAt, replaceRange, wrapInCall } from '../../src/engine/syntax/rewrite.js';
import { freeName } from '../../src/engine/syntax/scopes.js';
import { block, indentOf, quoted, startsLine, styleAt, type Style } from '../../src/engine/syntax/style.js';
import type { Fix } from '../../src/engine/transform.js';
import type { Settings } from '../../src/mcp/settings.js';
import { hintFor } from '../catalogue/cache-hints.js';

type Kind = HttpKind | 'stdio';

/** What is left of the old era's code once the other edits are made. */
export interface OldEra {
  hasHandshake: boolean;
  hasSessions: boolean;
}

const HELPER: Record<Kind, string> = {
  stdio: 'withStdioEras',
  node: 'withNodeEras',
  web: 'withWebEras',
  fastify: 'withFastifyEras',
  express: 'expressEras',
  hono: 'honoEras',
};

const OLD_REVISIONS = ['2024-11-05', '2025-03-26', '2025-06-18', '2025-11-25'];

function optionsFor(server: RawServer, settings: Settings, old: OldEra, isHttp: boolean, style: Style): string {
  const text = (value: string): string => quoted(style, value);
  const named = new Set(server.nodes.map(literalText));
  const revision = OLD_REVISIONS.findLast((known) => named.has(known));
  const isGuarded = isHttp && mayTellCallersApart(server);
  const hints = [...stabilitiesOf(server)].map(
    ([method, stability]) => `${text(method)}: ${hintFor(stability, isGuarded, settings, style)}`,
  );
  const [methods, emptyLists] = [knownMethodsOf(server), missingListsOf(server)];
  const list = (items: string[]): string => `[${items.map(text).join(', ')}]`;
  const members = [
    settings.legacy === 'drop' && `legacy: ${text('reject')}`,
    old.hasHandshake && `handshake: ${text('initialize')}`,
    revision && `revision: ${text(revision)}`,
    old.hasSessions && isHttp && `sessionHeader: ${text(SESSION_ID)}`,
    methods && `methods: ${list(methods)}`,
    emptyLists.length > 0 && `emptyLists: ${list(emptyLists)}`,
    settings.toolOrder === 'source' && `toolOrder: ${text('source')}`,
    `cacheHints: ${block(hints, style)}`,
  ];
  return block(
    members.filter((member) => typeof member === 'string'),
    style,
  );
}

/** After the opening imports, so that it is there before any of the file's code runs. */
function declareAtTop(source: ts.SourceFile, declaration: string): Edit {
  const isOpening = (statement: ts.Statement): boolean =>
    (ts.isExpressionStatement(statement) && ts.isStringLiteral(statement.expression)) ||
    ts.isImportDeclaration(statement) ||
    (ts.isVariableStatement(statement) && loadsOf(source).some(({ node }) => node.parent.parent?.parent === statement));
  const first = source.statements.find((statement) => !isOpening(statement))!;
  const previous = source.statements[source.statements.indexOf(first) - 1];
  if (previous) return insertAt(source, endWithComments(previous), `\n\n${declaration}`);
  const comment = ts.getLeadingCommentRanges(source.text, 0)?.at(-1);
  const isAttached =
    comment &&
    source.text.startsWith('/**', comment.pos) &&
    !/\n\s*\n/.test(source.text.slice(comment.end, first.getStart()));
  return insertAt(source, isAttached ? comment.pos : first.getStart(), `${declaration}\n\n`);
}

/** A declaration or a method becomes an expression, and keeps its name for the code around it. */
function wrapFunction(fn: ts.FunctionDeclaration | ts.MethodDeclaration, helper: string, options: string): Edit[] {
  const keyword = `${hasModifier(fn, ts.SyntaxKind.AsyncKeyword) ? 'async ' : ''}function`;
  const name = fn.name?.getText() ?? '';
  const close = (after: string): Edit => insertAt(fn, fn.end, `, ${options})${after}`);
  if (ts.isMethodDeclaration(fn))
    return [replaceRange(fn, fn.getStart(), fn.name.end, `${name}: ${helper}(${keyword} `), close('')];
  const start = fn.getChildren().find(({ kind }) => kind === ts.SyntaxKind.FunctionKeyword)!;
  const first = fn.modifiers?.find(({ kind }) => kind === ts.SyntaxKind.AsyncKeyword) ?? start;
  const declared = hasModifier(fn, ts.SyntaxKind.DefaultKeyword) ? '' : `const ${name} = `;
  return [insertAt(fn, first.getStart(), `${declared}${helper}(`), close(styleAt(fn).semicolon)];
}

function attach(kind: Kind, site: ts.Node, helper: string, options: string): Edit[] {
  if (kind === 'express' || kind === 'hono')
    return [insertAt(site, site.getStart(), `${helper}(${options}),${startsLine(site) ? `\n${indentOf(site)}` : ' '}`)];
  return ts.isFunctionDeclaration(site) || ts.isMethodDeclaration(site)
    ? wrapFunction(site, helper, options)
    : wrapInCall(site, helper, `, ${options}`);
}

export function attachEdits(server: RawServer, settings: Settings, old: OldEra): Fix {
  const { project } = server.program;
  const sites = new Map<ts.Node, Kind>([
    ...entriesToWrapOf(server).entries.map(({ site, kind }): [ts.Node, Kind] => [site, kind]),
    ...server.stdin.map((site): [ts.Node, Kind] => [site, 'stdio']),
  ]);
  return [...groupBy(sites, ([site]) => site.getSourceFile())].flatMap(([source, own]): Fix => {
    const style = styleAt(source);
    const name = freeName(source, 'eraOptions');
    const type = inTypeScript(source) ? requestHelper(project, source, 'EraOptions', true) : undefined;
    const options = optionsFor(
      server,
      settings,
      old,
      own.some(([, kind]) => kind !== 'stdio'),
      style,
    );
    return [
      declareAtTop(source, `const ${name}${type ? `: ${type.local}` : ''} = ${options}${style.semicolon}`),
      ...(type ? [type] : []),
      ...own.flatMap(([site, kind]) => {
        const helper = requestHelper(project, site, HELPER[kind]);
        return [helper, ...attach(kind, site, helper.local, name)];
      }),
    ];
  });
}
