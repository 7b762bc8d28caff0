// A 2026-07-28 request is valid only with its headers and its `_meta`. A host that builds the request anew has to keep them.
import { startsOf } from '../../../src/analysis/sources.js';
import { unique } from '../../../src/engine/collections.js';
import type { Edit } from '../../../src/engine/edits.js';
import { defineMessages } from '../../../src/engine/messages.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { excerpt, methodCall, unwrap } from '../../../src/engine/syntax/nodes.js';
import { appendMembers, replaceRange, replaceString, wrap } from '../../../src/engine/syntax/rewrite.js';
import { quoted, styleAt } from '../../../src/engine/syntax/style.js';
import { fixed, manual, type Observation } from '../../../src/engine/transform.js';
import { requestHelper } from '../../../src/mcp/helper-imports.js';
import { programOf, type Program } from '../../../src/mcp/program.js';
import type { Migration } from '../../../src/mcp/settings.js';
import { incomingHeadersAt } from './facts/incoming-request.js';
import { headerFlowOf, isCallersValue, overwrittenHeadersOf, rebuiltHeadersOf } from './facts/rebuilt-headers.js';
import { bodyRewritesOf } from './facts/rewritten-bodies.js';
import { servedHostsOf, type ServedHost } from './facts/served-hosts.js';

const MESSAGES = defineMessages({
  'passed-on': (missing: readonly string[]) =>
    `This request now keeps the caller's ${missing.join(', ')}, which the SDK requires of 2026-07-28 clients.`,
  'lost-headers': (missing: readonly string[]) =>
    `This code builds a request without the caller's ${missing.join(', ')}, so \`createMcpHandler\` refuses 2026-07-28 clients. Copy every header whose name starts with \`Mcp-\`.`,
  'replaced-header': (site: ts.Node) =>
    `${excerpt(site)} replaces a header that has to match the request's body, so \`createMcpHandler\` refuses 2026-07-28 clients. Keep the value that the caller sent.`,
  'rewritten-body': (site: ts.Node) =>
    `${excerpt(site)} changes the request's body. \`createMcpHandler\` refuses a 2026-07-28 request that lacks \`params._meta\`, or whose method and name do not match \`Mcp-Method\` and \`Mcp-Name\`. Keep those parts as the caller sent them, or change the headers too.`,
});

/** The expression to which further headers can be added: the one that is given, or the `new Headers()` behind it. */
function placeFor(program: Program, headers: ts.Node): ts.Node | undefined {
  const starts = startsOf(program, headers);
  const [made] = starts;
  if (starts.length > 0 && starts.every(ts.isObjectLiteralExpression)) return unwrap(headers);
  if (starts.length !== 1 || !ts.isNewExpression(made!) || made.expression.getText() !== 'Headers') return undefined;
  return made.arguments?.[0] ? placeFor(program, made.arguments[0]) : made;
}

function addHeaders(place: ts.Node, added: string): Edit[] {
  if (ts.isObjectLiteralExpression(place)) return appendMembers(place, place.properties, [`...${added}`]);
  if (ts.isNewExpression(place)) return [replaceRange(place, place.expression.end, place.end, `(${added})`)];
  return wrap(place, `${ts.isShorthandPropertyAssignment(place.parent) ? 'headers: ' : ''}{ ...`, `, ...${added} }`);
}

function passOn(host: ServedHost, headers: ts.Node): Observation[] {
  const { program } = host;
  const { missing, named, nameList } = headerFlowOf(host, headers);
  const replaced = named.find((header) => !isCallersValue(program, header));
  if (replaced) return [manual(replaced.site, MESSAGES['replaced-header'](replaced.site))];
  if (missing.length === 0) return [];
  const message = MESSAGES['passed-on'](missing);
  if (nameList) {
    const isLowerCase = /^[^A-Z]*$/.test(nameList.elements[0]!.getText());
    const names = missing.map((name) => quoted(styleAt(nameList), isLowerCase ? name.toLowerCase() : name));
    return [fixed(nameList, message, appendMembers(nameList, nameList.elements, names))];
  }

  const place = placeFor(program, headers);
  const incoming = place && incomingHeadersAt(program, place);
  if (!incoming || named.some(({ site }) => methodCall(site)?.name === 'append'))
    return [manual(headers, MESSAGES['lost-headers'](missing))];
  const helper = requestHelper(program.project, place, 'mcpHeadersOf');
  // Two spellings of a name in one object would be joined into one value.
  const respelled = named
    .filter(({ site, key }) => !methodCall(site) && ts.isStringLiteralLike(key))
    .map(({ key, name }) => replaceString(key, name!.toLowerCase()));
  return [fixed(headers, message, [helper, ...respelled, ...addHeaders(place, `${helper.local}(${incoming})`)])];
}

export const rebuiltRequest: Migration = {
  id: 'rebuilt-request',
  // CORS and the rebuilt request may share one list of header names.
  after: ['cors'],
  messages: MESSAGES,
  run: (project) =>
    servedHostsOf(programOf(project)).flatMap((host) => [
      ...unique(rebuiltHeadersOf(host)).flatMap((headers) => passOn(host, headers)),
      ...overwrittenHeadersOf(host).map((site) => manual(site, MESSAGES['replaced-header'](site))),
      ...bodyRewritesOf(host).map((site) => manual(site, MESSAGES['rewritten-body'](site))),
    ]),
};
