// The options of the helper, which say what it needs code for, and the edits that declare them.
import { loadsOf } from '../../src/analysis/loads.js';
import { unique } from '../../src/engine/collections.js';
import type { Edit } from '../../src/engine/edits.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { requestImport } from '../../src/engine/syntax/imports.js';
import { hasModifier, inTypeScript, keyOf, literalText } from '../../src/engine/syntax/nodes.js';
import { endWithComments, insertAt, replace } from '../../src/engine/syntax/rewrite.js';
import { bindingOf, freeName } from '../../src/engine/syntax/scopes.js';
import { block, indentOf, quoted, styleAt, type Style } from '../../src/engine/syntax/style.js';
import type { Fix } from '../../src/engine/transform.js';
import type { Settings } from '../../src/mcp/settings.js';
import { hintFor } from '../catalogue/cache-hints.js';
import { serverInfoFor, unservedCapabilitiesOf, type ServerInfo } from './facts/description.js';
import { isWeb } from './facts/entries.js';
import { entriesToWrapOf } from './facts/era-tests.js';
import { requestServerHelper } from './facts/helper-module.js';
import { knownMethodsOf, mayTellCallersApart, missingListsOf, stabilitiesOf } from './facts/lists.js';
import { outgoingOf } from './facts/outgoing.js';
import type { RawServer } from './facts/servers.js';
import { SESSION_ID } from './facts/session-values.js';
import {
  compresses,
  hasOldNotFoundCode,
  readsClient,
  readsRevision,
  sendsHeaderLists,
  setsUpInHandshake,
  sharesInput,
  streams,
  takesBatches,
  takesLengthFraming,
  writesInParts,
} from './facts/features.js';

/** What is left of the old era's code once the other edits are made. */
export interface OldEra {
  hasHandshake: boolean;
  /** A new client's request may meet code that reads or sends the session's header. */
  meetsSessions: boolean;
  /** The server's code now asks whether a request is a new client's. */
  isBypassed: boolean;
}

/** The transports that one file serves. */
export interface Transports {
  isHttp: boolean;
  isStdio: boolean;
  /** The helper reads the body itself, before the server's code does. */
  isInFront: boolean;
}

const CACHEABLE = ['tools/list', 'prompts/list', 'resources/list', 'resources/templates/list', 'resources/read'];
const REMOVED = ['logging/setLevel', 'resources/subscribe', 'resources/unsubscribe'];
const OLD_REVISIONS = ['2024-11-05', '2025-03-26', '2025-06-18', '2025-11-25'];

function flagsFor(
  server: RawServer,
  old: OldEra,
  { isHttp, isStdio, isInFront }: Transports,
  needsHandshake: boolean,
): string[] {
  const isOnNode = !server.http.every(isWeb);
  const handlers = unique(entriesToWrapOf(server).entries.map(({ handler }) => handler));
  const isRepeated = isHttp && !isInFront && isOnNode && handlers.length > 1;
  const isStreaming = isHttp && streams(server);
  const sends = (kind: string): boolean => outgoingOf(server).some((message) => message.kind === kind);
  const flags = {
    needsHandshake,
    sharesInput: (isStdio && sharesInput(server)) || isRepeated,
    marksRequests: isHttp && ((isInFront && isOnNode) || isRepeated || old.isBypassed),
    takesBatches: takesBatches(server),
    takesLengthFraming: isStdio && takesLengthFraming(server),
    streams: isStreaming,
    writesInParts: isHttp && !isStreaming && writesInParts(server),
    notifies: isStdio && outgoingOf(server).length > 0,
    sendsLogs: (isStdio || isStreaming) && sends('log'),
    sendsChanges: (isStdio || isStreaming) && sends('change'),
    sendsProgress: isStdio && sends('progress'),
    sendsHeaderLists: isHttp && sendsHeaderLists(server),
    compresses: isHttp && compresses(server),
  };
  return Object.entries(flags).flatMap(([name, isSet]) => (isSet ? `${name}: true` : []));
}

function cacheHintsFor(server: RawServer, settings: Settings, isHttp: boolean, style: Style): string[] {
  const isGuarded = isHttp && mayTellCallersApart(server);
  const hints = new Map(
    [...stabilitiesOf(server)].map(([method, stability]) => [method, hintFor(stability, isGuarded, settings, style)]),
  );
  // A method may be answered in a way that was not seen, so its name is enough.
  const answered = CACHEABLE.filter((method) =>
    server.nodes.some((node) => (literalText(node) ?? keyOf(node)) === method),
  );
  const others = unique([...answered, ...missingListsOf(server).map(([method]) => method)]).filter(
    (method) => !hints.has(method),
  );
  const uncached = `{ ttlMs: 0, cacheScope: ${quoted(style, 'private')} }`;
  return [...hints, ...others.map((method) => [method, uncached])].map(
    ([method, hint]) => `${quoted(style, method!)}: ${hint}`,
  );
}

function optionsFor(
  server: RawServer,
  settings: Settings,
  old: OldEra,
  transports: Transports,
  style: Style,
  serverInfo: string | undefined,
): string {
  const text = (value: string): string => quoted(style, value);
  const named = new Set(server.nodes.map(literalText));
  const revision = OLD_REVISIONS.findLast((known) => named.has(known)) ?? OLD_REVISIONS.at(-1)!;
  const list = (items: string[]): string => `[${items.map(text).join(', ')}]`;
  const methods = knownMethodsOf(server);
  const removed = REMOVED.filter((method) => named.has(method));
  const emptyLists = missingListsOf(server).map(([method, key]) => `${text(method)}: { ${key}: [] }`);
  const capabilities = unservedCapabilitiesOf(server).map(
    (name) => `${name}: ${name === 'tasks' ? 'undefined' : '{}'}`,
  );
  const needsHandshake = transports.isStdio && (serverInfo === undefined || setsUpInHandshake(server));
  const members = [
    settings.legacy === 'drop' && `legacy: ${text('reject')}`,
    old.hasHandshake && `handshake: ${text('initialize')}`,
    (needsHandshake || readsRevision(server)) && `revision: ${text(revision)}`,
    readsClient(server) && 'readsClient: true',
    serverInfo === 'serverInfo' ? serverInfo : serverInfo && `serverInfo: ${serverInfo}`,
    old.meetsSessions && transports.isHttp && `sessionHeader: ${text(SESSION_ID)}`,
    methods
      ? `methods: ${list(['server/discover', ...methods.filter((method) => !REMOVED.includes(method))])}`
      : removed.length > 0 && `removedMethods: ${list(removed)}`,
    emptyLists.length > 0 && `emptyLists: { ${emptyLists.join(', ')} }`,
    hasOldNotFoundCode(server) && 'notFoundCode: -32002',
    settings.toolOrder !== 'source' && 'sortTools: true',
    capabilities.length > 0 && `capabilities: { ${capabilities.join(', ')} }`,
    ...flagsFor(server, old, transports, needsHandshake),
    `cacheHints: ${block(cacheHintsFor(server, settings, transports.isHttp, style), style)}`,
  ];
  return block(
    members.filter((member) => typeof member === 'string'),
    style,
  );
}

/** After the opening imports and `after`, so that it is there before the code that needs it runs. */
function declareAtTop(source: ts.SourceFile, declaration: string, after: ts.Statement | undefined): Edit {
  const isOpening = (statement: ts.Statement): boolean =>
    (ts.isExpressionStatement(statement) && ts.isStringLiteral(statement.expression)) ||
    ts.isImportDeclaration(statement) ||
    (ts.isVariableStatement(statement) && loadsOf(source).some(({ node }) => node.parent.parent?.parent === statement));
  const first = source.statements.find((statement) => !isOpening(statement))!;
  const previous = after && after.end > first.pos ? after : source.statements[source.statements.indexOf(first) - 1];
  if (previous) return insertAt(source, endWithComments(previous), `\n\n${declaration}`);
  const comment = ts.getLeadingCommentRanges(source.text, 0)?.at(-1);
  const isAttached =
    comment &&
    source.text.startsWith('/**', comment.pos) &&
    !/\n\s*\n/.test(source.text.slice(comment.end, first.getStart()));
  return insertAt(source, isAttached ? comment.pos : first.getStart(), `${declaration}\n\n`);
}

function textOf(info: ServerInfo): string {
  if ('node' in info) return info.node.getText().replaceAll(`\n${indentOf(info.node)}`, '\n');
  const written = info.members.map(
    ([key, value]) =>
      `${key.getText()}: ${typeof value === 'string' ? quoted(styleAt(info.home), value) : value.getText()}`,
  );
  return `{ ${written.join(', ')} }`;
}

/** Gives `serverInfo` a name at the top of its file, where the handshake can share it or another file needs it. */
function nameServerInfo(
  info: ServerInfo,
  isExported: boolean,
): { name: string; declaration?: string; edits: Edit[] } | undefined {
  const node = 'node' in info ? info.node : undefined;
  const variable = node && bindingOf(node) && info.after;
  if (variable && ts.isVariableStatement(variable)) {
    const lacksExport = isExported && !hasModifier(variable, ts.SyntaxKind.ExportKeyword);
    const isListed = bindingOf(node)!.references.some(({ parent }) => ts.isExportSpecifier(parent));
    if (!lacksExport || !isListed)
      return { name: node.getText(), edits: lacksExport ? [insertAt(variable, variable.getStart(), 'export ')] : [] };
  }
  const isShared = 'node' in info && info.isConstant;
  if (!isShared && !isExported) return undefined;
  const name = freeName(info.home, 'serverInfo');
  const declaration = `${isExported ? 'export ' : ''}const ${name} = ${textOf(info)}${styleAt(info.home).semicolon}`;
  if (!isShared) return { name, declaration, edits: [] };
  const isShorthand = ts.isPropertyAssignment(node!.parent) && keyOf(node!.parent) === name;
  return { name, declaration, edits: [replace(isShorthand ? node!.parent : node!, name)] };
}

/** Declares the options in each file, under the name that `optionsNameIn` gives. */
export function declareOptions(
  server: RawServer,
  settings: Settings,
  old: OldEra,
  files: ReadonlyMap<ts.SourceFile, Transports>,
): Fix {
  const infos = new Map([...files.keys()].map((source) => [source, serverInfoFor(server, source)]));
  const exported = [...infos.values()].find((info) => info?.specifier);
  const shared = exported ?? [...infos.values()].find((info) => info && 'node' in info);
  const named = shared && nameServerInfo(shared, exported !== undefined);
  const isHome = (source: ts.SourceFile): boolean =>
    source === shared?.home && infos.get(source)?.after === shared.after;
  const isElsewhere = named?.declaration && ![...files.keys()].some(isHome);
  return [
    ...(named?.edits ?? []),
    ...(isElsewhere ? [declareAtTop(shared!.home, named.declaration!, shared!.after)] : []),
    ...[...files].flatMap(([source, transports]): Fix => {
      const style = styleAt(source);
      const info = infos.get(source);
      const own = isHome(source) ? named : undefined;
      const imported = info?.specifier ? requestImport(source, info.specifier, named!.name) : undefined;
      const options = optionsFor(
        server,
        settings,
        old,
        transports,
        style,
        imported?.local ?? own?.name ?? (info && textOf(info)),
      );
      const type = inTypeScript(source) ? requestServerHelper(server, source, 'Translation', true) : undefined;
      const declaration = `const ${optionsNameIn(source)}${type ? `: ${type.local}` : ''} = ${options}${style.semicolon}`;
      return [
        declareAtTop(
          source,
          own?.declaration ? `${own.declaration}\n\n${declaration}` : declaration,
          imported ? undefined : info?.after,
        ),
        ...[type, imported].filter((request) => request !== undefined),
      ];
    }),
  ];
}

export const optionsNameIn = (source: ts.SourceFile): string => freeName(source, 'translation', 'mcpTranslation');
