// The edits that put the helper where a server's messages come in.
import type { Edit } from '../../src/engine/edits.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { hasModifier } from '../../src/engine/syntax/nodes.js';
import { endWithComments, insertAt, replaceRange, wrapInCall } from '../../src/engine/syntax/rewrite.js';
import { indentOf, startsLine, styleAt } from '../../src/engine/syntax/style.js';
import type { Fix } from '../../src/engine/transform.js';
import type { Settings } from '../../src/mcp/settings.js';
import { isWeb, type HttpKind } from './facts/entries.js';
import { RAW_REQUEST, entriesToWrapOf } from './facts/era-tests.js';
import { requestServerHelper } from './facts/helper-module.js';
import { messageSitesOf, type MessageSite } from './facts/message-sites.js';
import type { RawServer } from './facts/servers.js';
import { compresses } from './facts/features.js';
import { declareOptions, optionsNameIn, type OldEra } from './no-sdk-options.js';

/** These read the body for themselves, before the server's own code does. */
const IN_FRONT: Record<HttpKind, string> = {
  node: 'withNodeTranslation',
  web: 'withWebTranslation',
  fastify: 'withFastifyTranslation',
  express: 'expressTranslation',
  hono: 'honoTranslation',
};

/** A declaration or a method becomes an expression, and keeps its name for the code around it. */
function wrapFunction(
  fn: ts.FunctionDeclaration | ts.MethodDeclaration,
  helper: string,
  otherArguments: string,
): Edit[] {
  const keyword = `${hasModifier(fn, ts.SyntaxKind.AsyncKeyword) ? 'async ' : ''}function`;
  const name = fn.name?.getText() ?? '';
  const close = (after: string): Edit => insertAt(fn, fn.end, `${otherArguments})${after}`);
  if (ts.isMethodDeclaration(fn))
    return [replaceRange(fn, fn.getStart(), fn.name.end, `${name}: ${helper}(${keyword} `), close('')];
  const start = fn.getChildren().find(({ kind }) => kind === ts.SyntaxKind.FunctionKeyword)!;
  const first = fn.modifiers?.find(({ kind }) => kind === ts.SyntaxKind.AsyncKeyword) ?? start;
  const declared = hasModifier(fn, ts.SyntaxKind.DefaultKeyword) ? '' : `const ${name} = `;
  return [insertAt(fn, first.getStart(), `${declared}${helper}(`), close(styleAt(fn).semicolon)];
}

const wrapHandler = (site: ts.Node, helper: string, otherArguments: string): Edit[] =>
  ts.isFunctionDeclaration(site) || ts.isMethodDeclaration(site)
    ? wrapFunction(site, helper, otherArguments)
    : wrapInCall(site, helper, otherArguments);

const insertBefore = (node: ts.Node, text: string): Edit =>
  insertAt(node, node.getStart(), `${text}${startsLine(node) ? `\n${indentOf(node)}` : ' '}`);

function putInFront(server: RawServer, site: ts.Node, kind: HttpKind): Fix {
  const helper = requestServerHelper(server, site, IN_FRONT[kind]);
  const options = optionsNameIn(site.getSourceFile());
  const isMiddleware = kind === 'express' || kind === 'hono';
  return [
    helper,
    ...(isMiddleware
      ? [insertBefore(site, `${helper.local}(${options}),`)]
      : wrapHandler(site, helper.local, `, ${options}`)),
  ];
}

const nodeOf = (site: MessageSite): ts.Node => ('parsed' in site ? site.parsed : site.block);

function translateMessage(server: RawServer, site: MessageSite): Fix {
  const { entry, request, response } = site;
  const node = nodeOf(site);
  const helper = requestServerHelper(server, node, isWeb(entry) ? 'translateWebMessage' : 'translateNodeMessage');
  const raw = [request, ...(isWeb(entry) ? [] : [response])].map((name) => `${name}${RAW_REQUEST[entry.kind]}`);
  const others = `, ${[...raw, optionsNameIn(node.getSourceFile())].join(', ')}`;
  if ('parsed' in site) return [helper, ...wrapInCall(node, helper.local, others)];
  const [first] = site.block.statements;
  const statement = `${helper.local}(${request}.body${others})`;
  const text = startsLine(first!)
    ? `\n${indentOf(first!)}${statement}${styleAt(node).semicolon || (/^[([`]/.test(first!.getText()) ? ';' : '')}`
    : ` ${statement};`;
  return [helper, insertAt(node, endWithComments(site.block.getFirstToken()!), text)];
}

/** A web response is returned, so the helper that translates it goes around the handler. */
function translateReplies(server: RawServer, site: ts.Node, kind: HttpKind): Fix {
  if (!isWeb({ kind })) return [];
  const helper = requestServerHelper(server, site, kind === 'web' ? 'withWebReplies' : 'honoReplies');
  return [helper, ...(kind === 'web' ? wrapHandler(site, helper.local, '') : [insertBefore(site, `${helper.local},`)])];
}

export function attachEdits(server: RawServer, settings: Settings, old: OldEra): Fix {
  const handlers = [...new Map(entriesToWrapOf(server).entries.map(({ site, kind }) => [site, kind]))];
  const hasFixedHeaders = server.http.some(isWeb);
  const found = hasFixedHeaders && compresses(server) ? undefined : messageSitesOf(server);
  const sites = found && [...new Map(found.map((site) => [nodeOf(site), site])).values()];
  const httpFiles = (sites?.map(nodeOf) ?? handlers.map(([site]) => site)).map((node) => node.getSourceFile());
  const stdioFiles = server.stdin.map((node) => node.getSourceFile());
  const files = new Map(
    [...httpFiles, ...stdioFiles].map((source) => [
      source,
      { isHttp: httpFiles.includes(source), isStdio: stdioFiles.includes(source), isInFront: !sites },
    ]),
  );
  return [
    ...declareOptions(server, settings, old, files),
    ...(sites ?? []).flatMap((site) => translateMessage(server, site)),
    ...handlers.flatMap(([site, kind]) => (sites ? translateReplies : putInFront)(server, site, kind)),
    ...server.stdin.flatMap((stream) => {
      const helper = requestServerHelper(server, stream, 'translateStdio');
      return [helper, ...wrapInCall(stream, helper.local, `, ${optionsNameIn(stream.getSourceFile())}`)];
    }),
  ];
}
