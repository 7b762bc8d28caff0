// What tests and their snapshots expect of an `McpServer`, where SDK v2 itself answers differently.
import { ts } from '../../src/engine/syntax/compiler.js';
import { keyOf, literalText, ownerOf, valueUnder } from '../../src/engine/syntax/nodes.js';
import { nodesOf } from '../../src/engine/syntax/parse.js';
import { removeMembers, replaceString } from '../../src/engine/syntax/rewrite.js';
import { fixed, manual, type Observation } from '../../src/engine/transform.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import type { Migration } from '../../src/mcp/settings.js';
import { flavourOfModule, zodOf } from '../../src/mcp/zod.js';
import { MESSAGES } from './errors-messages.js';
import { isExpected } from './facts/assertions.js';
import { mayCallMigratedServer, ownStringsOf } from './facts/migrated-servers.js';

const IN_SNAPSHOT = /^[ \t]*"execution": (Object )?\{\s*"taskSupport": "forbidden",\s*\},\r?\n/gm;
const MISSING_RESOURCE = /Resource (\S+:\S+) not found/;
/** SDK v1 put a field after its problem, and before that it gave zod's issues as JSON. */
const OLD_ISSUE =
  /\b(Required|received \w+|to (be|have) \S+( \w+)?) at \w|\b(invalid_(type|enum_value)|too_(small|big))\b/;

const talksToServer = (text: string): boolean =>
  /callTool|tools\/(call|list)|listTools|readResource|resources\/read/.test(text);

function listedExecution(file: string, text: string): Observation[] {
  const edits = [...text.matchAll(IN_SNAPSHOT)].map(({ index, 0: lines }) => ({
    file,
    start: index,
    end: index + lines.length,
    text: '',
  }));
  return edits.length > 0 ? [fixed({ file, offset: edits[0]!.start }, MESSAGES['listed-execution'](), edits)] : [];
}

const listsNewDialect = (program: Program, file: string): boolean =>
  flavourOfModule('zod', zodOf(program.project, program.project.packageOf(file))) === 'native' &&
  !ownStringsOf(program).some((text) => /^(zod\/v3|zod-to-json-schema)$|draft-0?7/.test(text));

function inSnapshot(program: Program, file: string, text: string): Observation[] {
  const [prefix, dialect] = [text.search(/MCP error -\d/), text.indexOf('json-schema.org/draft-07')];
  return [
    ...listedExecution(file, text),
    ...(prefix < 0 ? [] : [manual({ file, offset: prefix }, MESSAGES['outdated-snapshot']())]),
    ...(dialect >= 0 && /"inputSchema"/.test(text) && listsNewDialect(program, file)
      ? [manual({ file, offset: dialect }, MESSAGES['listed-dialect']())]
      : []),
  ];
}

function inTest(program: Program, source: ts.SourceFile): Observation[] {
  const isOwn = (pattern: RegExp): boolean => ownStringsOf(program).some((text) => pattern.test(text));
  const found = nodesOf(source).flatMap((node): Observation[] => {
    if (ts.isPropertyAssignment(node) && keyOf(node) === 'execution')
      return literalText(valueUnder(node.initializer, 'taskSupport')) === 'forbidden' &&
        isExpected(node) &&
        !isOwn(/^forbidden$/)
        ? [fixed(node, MESSAGES['listed-execution'](), removeMembers(node.parent.properties, [node]))]
        : [];
    if (ts.isPrefixUnaryExpression(node) && node.getText() === '-32002')
      return isExpected(node) && /readResource|resources\/read/.test(ownerOf(node).getText())
        ? [manual(node, MESSAGES['reworded-error'](node, 'the code -32602'))]
        : [];
    if (!ts.isStringLiteralLike(node) && !ts.isRegularExpressionLiteral(node)) return [];
    const { text } = node;
    if (text.includes('json-schema.org/draft-07') && isExpected(node) && listsNewDialect(program, source.fileName))
      return [manual(node, MESSAGES['listed-dialect']())];
    if (
      OLD_ISSUE.test(text) &&
      isExpected(node) &&
      /isError|Invalid arguments/.test(ownerOf(node).getText()) &&
      !isOwn(OLD_ISSUE)
    )
      return [manual(node, MESSAGES['reworded-error'](node, '`field: problem` for each argument that does not fit'))];
    const isOfResource = /Resource (\S+:\S+|\.[*+]\??) not found/.test(text) && !isOwn(/^Resource $/);
    if (!isOfResource || !isExpected(node) || !mayCallMigratedServer(program, source.fileName, 'resource')) return [];
    const message = MESSAGES['reworded-error'](node, '`Resource not found: <uri>`');
    return ts.isStringLiteralLike(node) && MISSING_RESOURCE.test(text)
      ? [
          fixed(node, message, [
            replaceString(node, node.getText().slice(1, -1).replace(MISSING_RESOURCE, 'Resource not found: $1')),
          ]),
        ]
      : [manual(node, message)];
  });
  return [...found, ...listedExecution(source.fileName, source.text)];
}

/** It runs once the servers have moved, so that a server that stays on SDK v1 keeps its tests. */
export const expectedAnswers: Migration = {
  id: 'errors',
  step: 'expected-answers',
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    const callsServer = (file: string): boolean =>
      (['tool', 'prompt', 'resource'] as const).some((kind) => mayCallMigratedServer(program, file, kind));
    return [
      ...program.graph.sources
        .filter(({ fileName, text }) => program.graph.isTest(fileName) && talksToServer(text) && callsServer(fileName))
        .flatMap((source) => inTest(program, source)),
      ...[...project.texts]
        .filter(([file]) => /\.snap(shot)?$/.test(file) && callsServer(file))
        .flatMap(([file, text]) => inSnapshot(program, file, text)),
    ];
  },
};
