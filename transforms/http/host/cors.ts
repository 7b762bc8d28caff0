// A browser sends only the headers that CORS allows, and a 2026-07-28 client sends three on each request.
import { constantTextOf, startsOf } from '../../../src/analysis/sources.js';
import { recurse, unique } from '../../../src/engine/collections.js';
import type { Edit } from '../../../src/engine/edits.js';
import { defineMessages } from '../../../src/engine/messages.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  descendants,
  excerpt,
  fileOf,
  keyOf,
  literalText,
  methodCall,
  valueOfMember,
} from '../../../src/engine/syntax/nodes.js';
import { appendMembers, replaceRange } from '../../../src/engine/syntax/rewrite.js';
import { quoted, styleAt } from '../../../src/engine/syntax/style.js';
import { fixed, manual, type Observation } from '../../../src/engine/transform.js';
import { programOf, type Program } from '../../../src/mcp/program.js';
import { hostedNodesOf } from '../../../src/mcp/sdk/hosted.js';
import type { Migration } from '../../../src/mcp/settings.js';
import { STANDARD_HEADERS } from './facts/rebuilt-headers.js';
import { isOffMcpRoutes } from './facts/route-scope.js';
import { servedHostsOf } from './facts/served-hosts.js';

export const MESSAGES = defineMessages({
  allowed: (missing: readonly string[]) =>
    `CORS now lets browsers send ${missing.join(', ')}, which 2026-07-28 clients need.`,
  'hidden-list': (list: ts.Node, transform: string) =>
    `${excerpt(list)} lists the headers that CORS allows, and \`mcp-migrate\` cannot read it. A 2026-07-28 client in a browser fails unless the list has ${STANDARD_HEADERS.join(', ')}. Add them here. Or add them where the list comes from, and put \`// mcp-migrate-ignore ${transform}\` above this line.`,
});

const RESPONSE_HEADER = /^access-control-allow-headers$/i;

/** The value of the header, or of the option that the CORS middleware of Express, Fastify or Hono makes it from. */
function allowListAt(program: Program, node: ts.Node): ts.Node | undefined {
  if (ts.isPropertyAssignment(node) || ts.isShorthandPropertyAssignment(node)) {
    const key = keyOf(node) ?? '';
    const isCorsOption =
      /^allow(ed)?Headers$/.test(key) &&
      node.parent.properties.some((member) =>
        /^(origin|methods|allowMethods|credentials|expose(d)?Headers)$/.test(keyOf(member) ?? ''),
      );
    const isForMiddleware =
      /^allow(ed)?Headers$/.test(key) &&
      ts.isCallExpression(node.parent.parent) &&
      /cors/i.test(node.parent.parent.getText());
    return RESPONSE_HEADER.test(key) || isCorsOption || isForMiddleware ? valueOfMember(node) : undefined;
  }
  const [name, value] = ts.isCallExpression(node) ? node.arguments : [];
  return value && RESPONSE_HEADER.test(constantTextOf(program, name) ?? '') ? value : undefined;
}

/** Where the list is written out. */
const listsBehind = (program: Program, value: ts.Node): ts.Node[] =>
  recurse<ts.Node, ts.Node[]>(value, [], (text, listsOf) =>
    unique(
      startsOf(program, text).flatMap((start) =>
        methodCall(start)?.name === 'join' ? listsOf(methodCall(start)!.receiver) : start,
      ),
    ),
  );

/** The value under the header's name, or what `expect(headers.get(name))` is matched with. */
function isExpectedList(program: Program, text: ts.Node): boolean {
  const { parent } = text;
  const isHeaderName = (part: ts.Node): boolean => RESPONSE_HEADER.test(literalText(part) ?? '');
  return (
    allowListAt(program, parent) === text ||
    (ts.isCallExpression(parent) && descendants(parent.expression).some(isHeaderName))
  );
}

/** A test that spells out the same list expects the same answer. */
const copiesInTests = (program: Program, list: ts.Node): ts.Node[] =>
  program.nodes.filter(
    (node) =>
      ts.isStringLiteralLike(node) &&
      node.text === literalText(list) &&
      program.inTest(node) &&
      isExpectedList(program, node) &&
      program.graph.reach(fileOf(node)).has(fileOf(list)),
  );

/** It replaces the closing quote, so that two lists cannot both add to one copy. */
const append = (text: ts.Node, added: string): Edit =>
  replaceRange(text, text.end - 1, text.end, added + text.getText().at(-1)!);

function extend(program: Program, list: ts.Node, transform: string): Observation[] {
  if (list.getText() === 'undefined') return [];
  const entries = ts.isArrayLiteralExpression(list)
    ? list.elements.flatMap((element) =>
        ts.isSpreadElement(element)
          ? listsBehind(program, element.expression).map((inner) => inner.getText())
          : (constantTextOf(program, element) ?? ''),
      )
    : [list.getText()];
  const names: string[] =
    entries
      .join()
      .toLowerCase()
      .match(/[\w*-]+/g) ?? [];
  const missing = STANDARD_HEADERS.filter((header) => !names.includes(header.toLowerCase()));
  if (missing.length === 0 || names.includes('*') || names.includes('access-control-request-headers')) return [];
  const edits: Edit[] | undefined = ts.isArrayLiteralExpression(list)
    ? appendMembers(
        list,
        list.elements,
        missing.map((header) => quoted(styleAt(list), header)),
      )
    : ts.isStringLiteralLike(list) || ts.isTemplateExpression(list)
      ? [list, ...copiesInTests(program, list)].map((text) => append(text, `, ${missing.join(', ')}`))
      : undefined;
  return [
    edits ? fixed(list, MESSAGES.allowed(missing), edits) : manual(list, MESSAGES['hidden-list'](list, transform)),
  ];
}

export function allowNewHeaders(program: Program, nodes: readonly ts.Node[], transform = 'cors'): Observation[] {
  const values = nodes.flatMap((node) => allowListAt(program, node) ?? []);
  return unique(values.flatMap((value) => listsBehind(program, value))).flatMap((list) =>
    extend(program, list, transform),
  );
}

export const cors: Migration = {
  id: 'cors',
  after: ['serve-stdio'],
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    const served = servedHostsOf(program);
    const sites = served.flatMap((host) =>
      host.nodes.filter((node) => allowListAt(program, node) && !isOffMcpRoutes(host, node)),
    );
    const hosted = hostedNodesOf(program).filter((node) => !served.some((host) => host.has(node)));
    return allowNewHeaders(program, [...sites, ...hosted]);
  },
};
