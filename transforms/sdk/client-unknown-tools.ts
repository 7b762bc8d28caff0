// An `McpServer` now answers a call of an unknown or disabled tool with error -32602. It gave a result with `isError`.
import semver from 'semver';
import { versionOrRangeOf } from '../../src/analysis/versions.js';
import { memoize } from '../../src/engine/collections.js';
import type { Edit } from '../../src/engine/edits.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import {
  descendants,
  fileOf,
  isAccess,
  keyOf,
  literalText,
  outermost,
  ownerOf,
  unwrap,
} from '../../src/engine/syntax/nodes.js';
import { commentsWithin, removeStatement, replace, replaceRange } from '../../src/engine/syntax/rewrite.js';
import { bindingOf } from '../../src/engine/syntax/scopes.js';
import { styleAt } from '../../src/engine/syntax/style.js';
import { fixed, manual, type Observation } from '../../src/engine/transform.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { methodHandlersOf, registrationsOf, soleDefinitionOf } from '../../src/mcp/sdk/registrations.js';
import { V1 } from '../../src/mcp/sdk/routes.js';
import type { Migration } from '../../src/mcp/settings.js';
import { MESSAGES } from './client-messages.js';
import { assertionOn, isExpectedToReject, type Assertion } from './facts/assertions.js';
import { mayCallMigratedServer, ownStringsOf } from './facts/migrated-servers.js';
import { toolRequestsIn, type ToolRequest } from './facts/tool-requests.js';

const CODE = '-32602';
const MADE_UP_NAME = /un(known|registered)|exist|no.?such|not.?(a|found|real)|nope|bogus|missing|invalid|fake/i;
const TITLE =
  /\b(unknown|invalid|missing|non.?exist\w*|unregistered|disabled|removed|hidden) tools?\b(?! (arg|input|param))|\btools? (that )?((is|are|was|does) )?(disabled|not (found|registered|exist))/i;

const toolNamesOf = memoize((program: Program): (string | undefined)[] =>
  registrationsOf(program)
    .filter(({ kind }) => kind === 'tool')
    .map(({ inputs: [name] }) => name && literalText(soleDefinitionOf(program, name))),
);

/** What one statement asserts of the answer: that it is an error, or something of its text. */
interface Check {
  statement: ts.Statement;
  subject: ts.Node;
  assertion: Assertion;
  text: ts.Expression | undefined;
}

function checkIn(statement: ts.Statement): Check | undefined {
  const subject = ts.isExpressionStatement(statement) && descendants(statement).find((node) => assertionOn(node));
  const assertion = subject && assertionOn(subject);
  if (!subject || !assertion || assertion.isNegated) return undefined;
  const { name, expected } = assertion;
  const found = { statement, subject: unwrap(subject), assertion };
  const isTrue = /^(toBeTruthy|ok|true)$/.test(name) || expected[0]?.getText() === 'true';
  if (keyOf(found.subject) === 'isError') return isTrue ? { ...found, text: undefined } : undefined;
  return /^(toContain|toMatch|match)$/.test(name) && expected[0] ? { ...found, text: expected[0] } : undefined;
}

function matches(expected: ts.Node, message: string): boolean {
  const [, pattern, flags] = ts.isRegularExpressionLiteral(expected)
    ? (/^\/(.*)\/([isu]*)$/.exec(expected.text) ?? [])
    : [];
  try {
    return pattern === undefined
      ? message.includes(literalText(expected) ?? '\0')
      : new RegExp(pattern, flags).test(message);
  } catch {
    return false;
  }
}

/** `const result = await call` keeps the promise, and each assertion awaits its rejection. */
function asRejection({ call, steps: [first, ...others] }: ToolRequest, checks: readonly Check[]): Edit[] | undefined {
  const awaited = outermost(call).parent;
  const { parent: declaration } = outermost(awaited);
  if (!ts.isAwaitExpression(awaited) || !ts.isVariableDeclaration(declaration) || !bindingOf(declaration.name))
    return undefined;
  const { statements } = first!.parent as ts.Block;
  const touched = [...others, ...checks.map(({ statement }) => statement)];
  const following = statements.slice(statements.indexOf(first!) + 1).slice(0, touched.length);
  const isChai = checks.some(({ assertion }) => assertion.library === 'expect' && !/^to[A-Z]/.test(assertion.name));
  const isNodeAssert = /from ['"](node:)?assert|require\(['"](node:)?assert/.test(call.getSourceFile().text);
  const isKnown = checks.every(({ assertion }) => assertion.library === 'expect' || isNodeAssert);
  if (isChai || !isKnown || declaration.type || !touched.every((statement) => following.includes(statement)))
    return undefined;
  if ([first!, ...touched].some((statement) => commentsWithin(statement).length > 0)) return undefined;
  const name = declaration.name.getText();
  const { semicolon } = styleAt(call);
  const rejection = ({ assertion: { library }, text }: Check): string => {
    const expected = text?.getText() ?? `{ code: ${CODE} }`;
    if (library !== 'expect')
      return `await ${library}.rejects(${name}, ${text ? `{ message: ${expected} }` : expected})`;
    return `await expect(${name}).rejects.${text ? 'toThrow' : 'toMatchObject'}(${expected})`;
  };
  return [
    replaceRange(call, declaration.initializer!.getStart(), call.getStart(), ''),
    replaceRange(call, call.end, declaration.end, ''),
    ...others.map(removeStatement),
    ...checks.map((check) => replace(check.statement, rejection(check) + semicolon)),
  ];
}

/** `body.result.isError` becomes `body.error.code`, and the text becomes `body.error.message`. */
function asErrorResponse(checks: readonly Check[]): Edit[] | undefined {
  const edits = checks.map(({ subject, assertion: { library, name, call }, text }) => {
    const result = descendants(subject).find((node) => isAccess(node) && keyOf(node) === 'result') as
      ts.PropertyAccessExpression | undefined;
    const rest = result && subject.getText().slice(result.end - subject.getStart());
    if (!result || !call || !/^[?!]*\.(isError|content[?!.]*\[0\][?!]*\.text)$/.test(rest!)) return undefined;
    const read = replaceRange(
      subject,
      result.name.getStart(),
      subject.end,
      `error${/^[?!]*/.exec(rest!)![0]}.${text ? 'message' : 'code'}`,
    );
    if (text) return [read];
    const truth = assertionOn(subject)!.expected[0];
    if (truth?.getText() === 'true') return [read, replace(truth, CODE)];
    return library === 'expect' && name === 'toBeTruthy'
      ? [read, replaceRange(call, call.expression.end - name.length, call.end, `toBe(${CODE})`)]
      : undefined;
  });
  return edits.includes(undefined) ? undefined : edits.flatMap((list) => list!);
}

/** A `try` whose `catch` does not fail the test is written for both answers. */
function takesEitherAnswer({ call }: ToolRequest): boolean {
  const attempt = ts.findAncestor(call, ts.isTryStatement);
  return (
    attempt?.catchClause !== undefined &&
    ownerOf(attempt) === ownerOf(call) &&
    !/\b(throw|fail|exit)\b/.test(attempt.catchClause.getText())
  );
}

function migrate(program: Program, request: ToolRequest): Observation[] {
  const { name, call, rejects, steps, uses } = request;
  const code = [...steps, ...uses].map((statement) => statement.getText()).join('\n');
  if (
    !code.includes('isError') ||
    /isError\)?(\.toBe\(false|\.toBe(Falsy|Undefined)|\.not\.|, (false|undefined))/.test(code)
  )
    return [];
  const names = toolNamesOf(program);
  const own = ownStringsOf(program);
  const checks = uses.map(checkIn);
  const texts = checks.flatMap((check) => check?.text ?? []);
  const [, said] = new RegExp(`Tool \\S+ (not found|disabled)`).exec(code) ?? [];
  const isUnwritten = !names.includes(name) && !own.includes(name);
  const isSure = said !== undefined || (isUnwritten && (!names.includes(undefined) || MADE_UP_NAME.test(name)));
  const title = literalText((ownerOf(call).parent as ts.CallExpression | undefined)?.arguments?.[0]) ?? '';
  // A handler of the project's own may answer in the SDK's place.
  const hasOwnHandler = methodHandlersOf(program).some(({ method }) => method === 'tools/call');
  const isOwnText = texts.some((text) => own.some((string) => string.includes(' ') && matches(text, string)));
  if ((!isSure && (!TITLE.test(title) || isOwnText)) || (hasOwnHandler && isOwnText) || takesEitherAnswer(request))
    return [];

  const messages = ['not found', 'disabled'].map((state) => `Tool ${name} ${state}`);
  const isUnderstood =
    isSure &&
    !hasOwnHandler &&
    checks.length > 0 &&
    !checks.includes(undefined) &&
    messages.some((message) => texts.every((text) => matches(text, message)));
  const understood = checks as Check[];
  const fix = !isUnderstood ? undefined : rejects ? asRejection(request, understood) : asErrorResponse(understood);
  const message = MESSAGES['unknown-tool'](name, fix !== undefined);
  return [fix ? fixed(call, message, fix) : manual(call, message)];
}

/** Before SDK 1.21, arguments that did not fit a tool's schema gave an error, and no result. */
function refusedArguments(program: Program, { name, call }: ToolRequest): Observation[] {
  const { project } = program;
  const range = versionOrRangeOf(project, project.packageOf(fileOf(call)), V1) ?? '*';
  const isEarly = !semver.intersects(range, '>=1.21.0');
  const isKnown = toolNamesOf(program).includes(name) || ownStringsOf(program).includes(name);
  return isEarly && isKnown && isExpectedToReject(call) ? [manual(call, MESSAGES['refused-arguments'](name))] : [];
}

/** It runs once the servers have moved, so that a server that stays on SDK v1 keeps its tests. */
export const unknownTools: Migration = {
  id: 'client',
  step: 'unknown-tools',
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    return program.graph.sources
      .filter((source) => /isError|reject/.test(source.text) && mayCallMigratedServer(program, source.fileName, 'tool'))
      .filter(({ fileName, text }) => program.graph.isTest(fileName) || /call(Listed)?Tool\b|tools\/call/.test(text))
      .flatMap((source) => toolRequestsIn(program, source))
      .filter(({ call, name }) => program.inTest(call) || MADE_UP_NAME.test(name))
      .flatMap((request) => [...migrate(program, request), ...refusedArguments(program, request)]);
  },
};
