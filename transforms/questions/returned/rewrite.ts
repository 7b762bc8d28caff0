// The edits that turn an awaited question into `return inputRequired(...)`, and pass that result up to the handler.
import { isAsync } from '../../../src/analysis/downlevel.js';
import { removeLeftovers } from '../../../src/analysis/leftover-edits.js';
import { unique } from '../../../src/engine/collections.js';
import type { Edit } from '../../../src/engine/edits.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { requestImport, type ImportRequest } from '../../../src/engine/syntax/imports.js';
import {
  descendants,
  fileOf,
  inTypeScript,
  keyOf,
  methodCall,
  ownerOf,
  returnedBy,
  unwrap,
  valueUnder,
} from '../../../src/engine/syntax/nodes.js';
import { editedText, endWithComments, insertAt, replaceRange, wrap } from '../../../src/engine/syntax/rewrite.js';
import { bindingOf, firstFreeName, isGlobal, isUseOfBinding } from '../../../src/engine/syntax/scopes.js';
import { indentOf, quoted, styleAt } from '../../../src/engine/syntax/style.js';
import type { Fix } from '../../../src/engine/transform.js';
import { calleesOf } from '../../../src/mcp/call-graph.js';
import { ContextPassing } from '../../../src/mcp/context-passing/context-passing.js';
import { stepsOf, type ContextUse } from '../../../src/mcp/context-passing/context-use.js';
import { LocalNames } from '../../../src/mcp/context-passing/local-names.js';
import { unusedAfter } from '../../../src/mcp/context-passing/unused-servers.js';
import { requestHelper } from '../../../src/mcp/helper-imports.js';
import { isCaught } from '../../../src/mcp/precursors.js';
import type { Program } from '../../../src/mcp/program.js';
import { returnedQuestionsOf } from '../../../src/mcp/question-sites.js';
import { SERVER } from '../../../src/mcp/sdk/routes.js';
import { waysOf } from '../../../src/mcp/ways.js';
import { constantHolding, hoist, looseComments, reindented, scopeOf } from './hoisting.js';
import { takesWholeRequest } from './kinds.js';
import type { ReturnedQuestion } from './returnable.js';
import { isReturned, type Wait } from './waits.js';
import { widen } from './widening.js';

const BUILDERS = new Map([
  ['elicitation/create', { builder: 'elicit', result: undefined }],
  ['sampling/createMessage', { builder: 'createMessage', result: 'CreateMessageResult' }],
  ['roots/list', { builder: 'listRoots', result: 'ListRootsResult' }],
]);

/** A question that reads the same each time needs no digest for its key. */
const isFixedText = ({ given }: ReturnedQuestion): boolean =>
  !given!.params ||
  !descendants(given!.params, true).some(
    (node) => isUseOfBinding(node) || isGlobal(node) || node.kind === ts.SyntaxKind.ThisKeyword,
  );

/** `inputRequired.elicit` does not take the type that also allows a URL. */
function isTypedAsForm(program: Program, params: ts.Node): boolean {
  const [declaration] = bindingOf(params)?.declarations ?? [];
  const sources = declaration ? [declaration] : calleesOf(program, [params]);
  const isForm = (source: ts.Node): boolean => {
    const { type, initializer } = source as ts.VariableDeclaration;
    const values = initializer ? [initializer] : returnedBy(source);
    return type
      ? type.getText() === 'ElicitRequestFormParams'
      : values.length > 0 && values.every((value) => ts.isObjectLiteralExpression(unwrap(value)));
  };
  return !inTypeScript(params) || ts.isObjectLiteralExpression(params) || (sources.length > 0 && sources.every(isForm));
}

function makeAsync(fn: ts.FunctionLikeDeclaration): Edit {
  const keyword = fn
    .getChildren()
    .find((child) => child.pos >= (ts.getModifiers(fn as ts.HasModifiers)?.at(-1)?.end ?? 0) && !ts.isJSDoc(child))!;
  return insertAt(fn, keyword.getStart(), 'async ');
}

class Rewrite {
  private readonly imports: ImportRequest[] = [];
  private edits: Edit[] = [];
  private readonly names = new LocalNames();
  private readonly context: ContextPassing;
  /** For each handler, the keys of the questions that it returns. */
  private readonly keys: { handler: ts.Node; key: string | undefined }[];

  constructor(
    private readonly program: Program,
    questions: readonly ReturnedQuestion[],
    checks: readonly ContextUse[],
  ) {
    const uses = [...questions, ...checks];
    const leftovers = unusedAfter(program, questions, checks)!;
    this.context = new ContextPassing(uses, leftovers, this.names);
    this.keys = returnedQuestionsOf(program).flatMap((call) => {
      const requests = valueUnder((call as ts.CallExpression).arguments[0], 'inputRequests');
      const keys = requests && ts.isObjectLiteralExpression(requests) ? requests.properties.map(keyOf) : [];
      return this.handlersOf(call).flatMap((handler) => keys.map((key) => ({ handler, key })));
    });
    const asking = unique(questions.map(({ signatures }) => signatures[0]!.fn));
    this.add(asking.filter((fn) => !isAsync(fn)).map(makeAsync));
    // The edits inside a call come first, as the call may move.
    this.add([...this.context.fix, ...removeLeftovers(leftovers)]);
    for (const { node } of checks) this.readCapabilities(node);
    for (const question of questions) this.returnQuestion(question);
    const callers = new Map(questions.flatMap(({ waits }) => waits.slice(1).map((wait) => [wait.call, wait])));
    for (const wait of callers.values()) if (!isReturned(wait.value)) this.passUp(wait);
    this.add(widen(questions.flatMap(({ signatures }) => signatures)));
  }

  get fix(): Fix {
    return [...this.imports, ...this.edits];
  }

  private add(fix: Fix): void {
    for (const part of fix) {
      if ('module' in part) this.imports.push(part);
      else this.edits.push(part);
    }
  }

  private fromSdk(near: ts.Node, name: string, typeOnly = false): string {
    this.imports.push(requestImport(near, SERVER, name, typeOnly));
    return this.imports.at(-1)!.local;
  }

  private helper(near: ts.Node, name: string): string {
    this.imports.push(requestHelper(this.program.project, near, name));
    return this.imports.at(-1)!.local;
  }

  /** The text of code that moves, with the edits so far inside it. */
  private take(code: ts.Node): string {
    const isInside = ({ file, start, end, wraps = 0 }: Edit): boolean =>
      file === fileOf(code) && start >= code.getStart() && end <= code.end && (end > code.getStart() || wraps > 0);
    const text = editedText(code, this.edits.filter(isInside));
    this.edits = this.edits.filter((edit) => !isInside(edit));
    return text;
  }

  private handlersOf(node: ts.Node): ts.Node[] {
    return [...waysOf(this.program)(node).firstSteps].map(ownerOf);
  }

  private readCapabilities(call: ts.CallExpression): void {
    const { receiver } = methodCall(call)!;
    const [open] = wrap(call, `${this.helper(call, 'clientCapabilities')}(`, '');
    this.add([open!, replaceRange(call, receiver.end, call.end, `, ${this.context.nameAt(call)})`)]);
  }

  /** The key under which the question goes out, as an argument and as the name of a member. */
  private keyOf(question: ReturnedQuestion, variable: string): { argument: string; member: string } {
    const { node } = question;
    if (!isFixedText(question)) {
      const argument = `${this.helper(node, 'questionKey')}(${variable})`;
      return { argument, member: `[${argument}]` };
    }
    const handlers = this.handlersOf(node);
    const key = firstFreeName(['answer'], (candidate) =>
      this.keys.some((used) => used.key === candidate && handlers.includes(used.handler)),
    );
    this.keys.push(...handlers.map((handler) => ({ handler, key })));
    return { argument: quoted(styleAt(node), key), member: key };
  }

  /** What follows the name in the declaration of the question. */
  private declarationOf(question: ReturnedQuestion): string {
    const { node, methods, given, waits } = question;
    const { params } = given!;
    const method = methods[0]!;
    const written = params ? reindented(this.take(params), params, waits[0]!) : '';
    const isWhole = takesWholeRequest(question);
    if (!isWhole && (!params || method !== 'elicitation/create' || isTypedAsForm(this.program, params)))
      return ` = ${this.fromSdk(node, 'inputRequired')}.${BUILDERS.get(method)!.builder}(${written})`;
    const request = isWhole
      ? written
      : `{ method: ${quoted(styleAt(node), method)}, ${written === 'params' ? '' : 'params: '}${written} }`;
    return `${inTypeScript(node) ? `: ${this.fromSdk(node, 'InputRequest', true)}` : ''} = ${request}`;
  }

  private returnQuestion(question: ReturnedQuestion): void {
    const { node, methods, given, waits } = question;
    const wait = waits[0]!;
    const variable = this.names.add(scopeOf(wait), 'question', 'inputRequest');
    const answer = constantHolding(wait) ?? this.names.add(scopeOf(wait), 'answer', 'reply');
    const [context, key] = [this.context.nameAt(node), this.keyOf(question, variable)];
    const { result } = BUILDERS.get(methods[0]!)!;
    const schema = takesWholeRequest(question)
      ? node.arguments[1]!.getText()
      : result && `${this.fromSdk(node, 'specTypeSchemas')}.${result}`;
    const options = given!.options && reindented(given!.options.getText(), given!.options, wait);
    const helper = this.helper(node, schema ? 'answerToRequest' : options ? 'answerToFormWith' : 'answerToForm');
    const assertion = (): string =>
      schema
        ? `${this.helper(node, 'assertCanAnswer')}(${context}, ${variable})`
        : `${this.helper(node, 'assertFormSupport')}(${context})`;
    const statements = [
      `${looseComments(wait, [given!.params, given!.options])}const ${variable}${this.declarationOf(question)}`,
      ...(stepsOf(question).some(isCaught) ? [assertion()] : []),
      `const ${answer} = await ${helper}(${[context, key.argument, variable, schema, options].filter(Boolean).join(', ')})`,
      `if (!${answer}) return ${this.fromSdk(node, 'inputRequired')}({ inputRequests: { ${key.member}: ${variable} } })`,
    ];
    this.add(hoist(wait, statements, answer));
  }

  private passUp(wait: Wait): void {
    const { value, statement } = wait;
    const constant = constantHolding(wait);
    const name = constant ?? this.names.add(scopeOf(wait), 'outcome');
    const check = `if (${this.fromSdk(value, 'isInputRequiredResult')}(${name})) return ${name}`;
    if (constant)
      this.add([
        insertAt(statement, endWithComments(statement), `\n${indentOf(statement)}${check}${styleAt(value).semicolon}`),
      ]);
    else this.add(hoist(wait, [`const ${name} = ${reindented(this.take(value), value, wait)}`, check], name));
  }
}

/** One fix, as questions can share their callers, and the name by which they knew the server. */
export const returnFix = (
  program: Program,
  questions: readonly ReturnedQuestion[],
  checks: readonly ContextUse[],
): Fix => new Rewrite(program, questions, checks).fix;
