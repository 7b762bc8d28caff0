// The edits that turn an awaited question into `return inputRequired(...)`, and pass that result up to the handler.
import { isAsync } from '../../../src/analysis/downlevel.js';
import { removeUnusedCode } from '../../../src/analysis/unused-code-edits.js';
import { groupBy, unique } from '../../../src/engine/collections.js';
import { isInside, type Edit } from '../../../src/engine/edits.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { requestImport, type ImportRequest } from '../../../src/engine/syntax/imports.js';
import {
  fileOf,
  inTypeScript,
  keyOf,
  methodCall,
  ownerOf,
  returnedBy,
  unwrap,
  valueUnder,
} from '../../../src/engine/syntax/nodes.js';
import { editedText, insertAt, rangeOf, replace, replaceRange, wrap } from '../../../src/engine/syntax/rewrite.js';
import { bindingOf, firstFreeName } from '../../../src/engine/syntax/scopes.js';
import { quoted, styleAt } from '../../../src/engine/syntax/style.js';
import type { Fix } from '../../../src/engine/transform.js';
import { calleesOf } from '../../../src/mcp/call-graph.js';
import { ContextPassing } from '../../../src/mcp/context-passing/context-passing.js';
import type { ContextUse } from '../../../src/mcp/context-passing/context-use.js';
import { LocalNames } from '../../../src/mcp/context-passing/local-names.js';
import { contextOwnerOf } from '../../../src/mcp/context-passing/signatures.js';
import { unusedAfter } from '../../../src/mcp/context-passing/unused-servers.js';
import { requestHelper } from '../../../src/mcp/helper-imports.js';
import type { Program } from '../../../src/mcp/program.js';
import { returnedQuestionsOf } from '../../../src/mcp/question-sites.js';
import { SERVER } from '../../../src/mcp/sdk/routes.js';
import { callPathsOf } from '../../../src/mcp/call-paths.js';
import { catchingOf } from './catch-clauses.js';
import { annotationFor } from './contextual-types.js';
import { elementFor, isPromiseAll } from './promise-all.js';
import {
  braced,
  clauseToBrace,
  constantHolding,
  hoist,
  insertAfter,
  insertBefore,
  looseComments,
  narrowableName,
  reindented,
  scopeOf,
  withNestedIndentation,
} from './hoisting.js';
import { assignableName, branches, oldCallWith, typeOfParams } from './kept-call.js';
import { hasFixedWording } from './keys.js';
import { kindOf, shortTimeoutOf, type Kind } from './kinds.js';
import type { ReturnedQuestion } from './returnable.js';
import type { Selection } from './selection.js';
import { isReturned, type Wait } from './waits.js';
import { widenReturnTypes, widenReturnType } from './return-types.js';

/** For each kind, the SDK's builder, the helper that gives its answer, and the schema that this takes. */
const FORMS: Record<Kind, { builder?: string; helper: string; schema?: string }> = {
  request: { helper: 'answerToRequest' },
  form: { builder: 'elicit', helper: 'answerToForm' },
  // `elicitUrl` takes no `elicitationId`, which old clients need.
  elicitation: { helper: 'answerToElicitation' },
  message: { builder: 'createMessage', helper: 'answerToRequest', schema: 'CreateMessageResult' },
  'message-with-tools': { builder: 'createMessage', helper: 'answerWithTools' },
  roots: { builder: 'listRoots', helper: 'answerToRequest', schema: 'ListRootsResult' },
};

/** What a question is called where one block has several. */
const NOUNS: Record<string, string> = {
  'elicitation/create': 'user',
  'sampling/createMessage': 'sampling',
  'roots/list': 'roots',
};

/** `question`, or else `sizeQuestion` for the one that `size` answers. */
function namesFor(part: string, wait: Wait, noun: string | undefined): string[] {
  const answer = constantHolding(wait);
  return noun ? [noun + part] : [part.toLowerCase(), ...(answer ? [answer + part] : [])];
}

/** The code of one question. */
interface Asking {
  /** The statements that come first. */
  before: string[];
  /** A promise of the answer, or of undefined. */
  answer: string;
  /** Its member of `inputRequests`. */
  member: string;
}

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
    private readonly selection: Selection,
    checks: readonly ContextUse[],
  ) {
    const questions = selection.returned;
    const uses = [...questions, ...checks];
    const unusedCode = unusedAfter(program, questions, checks)!;
    this.context = new ContextPassing(uses, unusedCode, this.names);
    this.keys = returnedQuestionsOf(program).flatMap((call) => {
      const requests = valueUnder((call as ts.CallExpression).arguments[0], 'inputRequests');
      const keys = requests && ts.isObjectLiteralExpression(requests) ? requests.properties.map(keyOf) : [];
      return this.handlersOf(call).flatMap((handler) => keys.map((key) => ({ handler, key })));
    });
    const asking = unique(questions.map(({ node }) => ownerOf(node) as ts.FunctionLikeDeclaration));
    this.add(asking.filter((fn) => !isAsync(fn)).map(makeAsync));
    // The edits inside a call come first, as the call may move.
    this.add([...this.context.fix, ...removeUnusedCode(unusedCode)]);
    for (const check of checks) this.readCapabilities(check);
    const callers = new Map(questions.flatMap(({ waits }) => waits.slice(1).map((wait) => [wait.call, wait])));
    const asked = groupBy(questions, ({ waits }) => waits[0]!.call);
    const write = (call: ts.CallExpression): void => {
      if (!asked.has(call)) this.passUp(callers.get(call)!);
      else if (isPromiseAll(call)) this.returnTogether(asked.get(call)!);
      else if (asked.get(call)![0]!.keepsCall) this.returnBesideCall(asked.get(call)![0]!);
      else this.returnQuestion(asked.get(call)![0]!);
    };
    // A callback is rewritten before the call that it is in, as that may move.
    const calls = [...asked.keys(), ...callers.keys()];
    const inCallbacks = calls.filter((call) => ownerOf(call) !== contextOwnerOf(call));
    inCallbacks.forEach(write);
    this.add(unique(inCallbacks.map(ownerOf)).flatMap((callback) => widenReturnType(callback as ts.ArrowFunction)));
    calls.filter((call) => !inCallbacks.includes(call)).forEach(write);
    this.add(
      unique(questions.flatMap(({ waits }) => waits.flatMap((wait) => clauseToBrace(wait) ?? []))).flatMap(braced),
    );
    this.add(widenReturnTypes(questions.flatMap(({ signatures }) => signatures)));
  }

  get fix(): Fix {
    return [
      ...this.imports,
      ...withNestedIndentation(this.edits, (file) => this.program.project.sources.get(file)!.text),
    ];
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
    const isTaken = (edit: Edit): boolean =>
      edit.file === fileOf(code) && isInside(edit, rangeOf(code)) && Math.abs(edit.wraps ?? 0) <= code.getWidth();
    const text = editedText(code, this.edits.filter(isTaken));
    this.edits = this.edits.filter((edit) => !isTaken(edit));
    return text;
  }

  private handlersOf(node: ts.Node): ts.Node[] {
    return [...callPathsOf(this.program)(node).firstSteps].map(ownerOf);
  }

  private readCapabilities({ node: call, keepsCall }: ContextUse): void {
    if (keepsCall) {
      const context = this.context.nameAt(call);
      const choice = `${this.helper(call, 'hasEnvelope')}(${context}) ? ${this.helper(call, 'capabilitiesOf')}(${context}) : `;
      const standsAlone = ts.isVariableDeclaration(call.parent) || ts.isReturnStatement(call.parent);
      return this.add(standsAlone ? wrap(call, choice, '') : wrap(call, `(${choice}`, ')'));
    }
    const { receiver } = methodCall(call)!;
    const [open] = wrap(call, `${this.helper(call, 'clientCapabilities')}(`, '');
    this.add([open!, replaceRange(call, receiver.end, call.end, `, ${this.context.nameAt(call)})`)]);
  }

  /** The key under which the question goes out: a literal, or a constant with its declaration. */
  private keyOf(
    question: ReturnedQuestion,
    variable: string,
    noun?: string,
  ): { argument: string; member: string; before: string[] } {
    const { node, waits } = question;
    const isCarried = this.selection.carried.has(question);
    if (isCarried || !hasFixedWording(this.program, question)) {
      const name = this.names.add(scopeOf(waits[0]!), ...namesFor('Key', waits[0]!, noun));
      const given = [
        this.context.nameAt(node),
        variable,
        shortTimeoutOf(this.program, question)?.getText() ?? [],
      ].flat();
      const key = isCarried
        ? `${this.helper(node, 'nextKey')}(${given.join(', ')})`
        : `${this.helper(node, 'questionKey')}(${variable})`;
      return { argument: name, member: `[${name}]`, before: [`const ${name} = ${key}`] };
    }
    const handlers = this.handlersOf(node);
    const key = firstFreeName([noun ?? 'answer'], (candidate) =>
      this.keys.some((used) => used.key === candidate && handlers.includes(used.handler)),
    );
    this.keys.push(...handlers.map((handler) => ({ handler, key })));
    return { argument: quoted(styleAt(node), key), member: key, before: [] };
  }

  /** What follows the name in the declaration of the question. */
  private declarationOf({ node, methods, given, waits }: ReturnedQuestion, kind: Kind, named?: string): string {
    const { params } = given!;
    const written = named ?? (params ? reindented(this.take(params), params, waits[0]!) : '');
    const { builder } = FORMS[kind];
    if (builder && (kind !== 'form' || isTypedAsForm(this.program, params!)))
      return ` = ${this.fromSdk(node, 'inputRequired')}.${builder}(${written})`;
    const request =
      kind === 'request'
        ? written
        : `{ method: ${quoted(styleAt(node), methods[0]!)}, ${written === 'params' ? '' : 'params: '}${written} }`;
    return `${inTypeScript(node) ? `: ${this.fromSdk(node, 'InputRequest', true)}` : ''} = ${request}`;
  }

  /** The check that throws into a `catch` for a client without the capability. */
  private assertionsFor(question: ReturnedQuestion, kind: Kind, variable: string): string[] {
    const { node } = question;
    const [context, catching] = [this.context.nameAt(node), catchingOf(question)];
    if (catching === 'uncaught') return [];
    if (catching === 'caught' && kind === 'form') return [`${this.helper(node, 'assertFormSupport')}(${context})`];
    return [
      `${this.helper(node, catching === 'both' ? 'requireCapability' : 'assertCanAnswer')}(${context}, ${variable})`,
    ];
  }

  private asking(question: ReturnedQuestion, noun?: string, params?: string): Asking {
    const { node, given, waits } = question;
    const wait = waits[0]!;
    const kind = kindOf(this.program, question)!;
    const isDeclared = kind === 'request' && params !== undefined;
    const variable = isDeclared ? params : this.names.add(scopeOf(wait), ...namesFor('Question', wait, noun));
    const key = this.keyOf(question, variable, noun);
    const options = given!.options && reindented(given!.options.getText(), given!.options, wait);
    const { helper, schema } = FORMS[kind === 'form' && options ? 'elicitation' : kind];
    const result =
      kind === 'request'
        ? node.arguments[1]!.getText()
        : schema && `${this.fromSdk(node, 'specTypeSchemas')}.${schema}`;
    const operands = [this.context.nameAt(node), key.argument, variable, result, options].filter(Boolean);
    return {
      before: [
        ...(isDeclared ? [] : [`const ${variable}${this.declarationOf(question, kind, params)}`]),
        ...this.assertionsFor(question, kind, variable),
        ...key.before,
      ],
      answer: `${this.helper(node, helper)}(${operands.join(', ')})`,
      member: `${key.member}: ${variable}`,
    };
  }

  private returnUnless(near: ts.Node, answers: readonly string[], members: readonly string[]): string {
    const result = `${this.fromSdk(near, 'inputRequired')}({ inputRequests: { ${members.join(', ')} } })`;
    return `if (${answers.map((answer) => `!${answer}`).join(' || ')}) return ${result}`;
  }

  private returnQuestion(question: ReturnedQuestion): void {
    const { node, given, waits } = question;
    const wait = waits[0]!;
    const { before, answer, member } = this.asking(question);
    const name = constantHolding(wait) ?? this.names.add(scopeOf(wait), 'answer', 'reply');
    const statements = [...before, `const ${name} = await ${answer}`, this.returnUnless(node, [name], [member])];
    statements[0] = looseComments(wait, [given!.params, given!.options]) + statements[0]!;
    this.add(hoist(wait, statements, name));
  }

  private returnBesideCall(question: ReturnedQuestion): void {
    const { node, given, waits } = question;
    const [wait, { params }, kind] = [waits[0]!, given!, kindOf(this.program, question)!];
    const isWritten = params !== undefined && !ts.isIdentifier(params);
    const shared = isWritten
      ? this.names.add(scopeOf(wait), ...namesFor(kind === 'request' ? 'Request' : 'Params', wait, undefined))
      : params?.getText();
    const type =
      isWritten && ts.isObjectLiteralExpression(params) && inTypeScript(node)
        ? `: ${this.fromSdk(node, typeOfParams(question, kind), true)}`
        : '';
    const declared = isWritten ? [`const ${shared}${type} = ${reindented(this.take(params), params, wait)}`] : [];
    const { before, answer, member } = this.asking(question, undefined, shared);
    const name = assignableName(wait) ?? this.names.add(scopeOf(wait), 'answer', 'reply');
    const statements = [
      ...declared,
      `let ${name}`,
      branches(
        wait,
        `${this.helper(node, 'hasEnvelope')}(${this.context.nameAt(node)})`,
        [...before, `${name} = await ${answer}`, this.returnUnless(node, [name], [member])],
        [`${name} = ${oldCallWith(node, shared)}`],
      ),
    ];
    statements[0] =
      looseComments(
        wait,
        [params, ...node.arguments.slice(1)],
        name === constantHolding(wait) ? wait.statement : wait.value,
      ) + statements[0]!;
    this.add(hoist(wait, statements, name));
  }

  /** The questions of one `const [a, b] = await Promise.all([…])`, which go out in one round. */
  private returnTogether(questions: readonly ReturnedQuestion[]): void {
    const wait = questions[0]!.waits[0]!;
    const { statement } = wait;
    const parts = questions.map((question) => {
      const { node, methods, given } = question;
      const [noun, { name: pattern }] = [NOUNS[methods[0]!]!, elementFor(node)!];
      const { before, answer, member } = this.asking(question, noun);
      before[0] = looseComments(wait, [given!.params, given!.options], node) + before[0]!;
      const own = narrowableName(pattern);
      const name = own ?? this.names.add(scopeOf(wait), `${noun}Answer`);
      this.add([replace(node, answer), ...(own ? [] : [replace(pattern, name)])]);
      return { before, member, name, after: own ? [] : [`const ${pattern.getText()} = ${name}`] };
    });
    const check = this.returnUnless(
      statement,
      parts.map(({ name }) => name),
      parts.map(({ member }) => member),
    );
    this.add([
      insertBefore(
        statement,
        parts.flatMap(({ before }) => before),
      ),
      insertAfter(statement, [check, ...parts.flatMap(({ after }) => after)]),
    ]);
  }

  private passUp(wait: Wait): void {
    const { call, value, statement, condition } = wait;
    if (isPromiseAll(call)) this.add([replace(call.expression, this.helper(call, 'allAnswered'))]);
    if (isReturned(value)) return;
    const constant = constantHolding(wait);
    const name = constant ?? this.names.add(scopeOf(wait), 'outcome');
    const check = `if (${this.fromSdk(value, 'isInputRequiredResult')}(${name})) return ${name}`;
    if (constant) return this.add([insertAfter(statement, [check])]);
    const expected = annotationFor(this.program, value);
    const type =
      typeof expected === 'string'
        ? ''
        : `: ${expected.getText()} | ${this.fromSdk(value, 'InputRequiredResult', true)}`;
    const awaited = this.take(value);
    const code = condition
      ? `${condition.left.getText()} ${condition.operatorToken.getText().slice(0, 2)} (${awaited})`
      : awaited;
    this.add(hoist(wait, [`const ${name}${type} = ${reindented(code, value, wait)}`, check], name));
  }
}

/** One fix, as questions can share their callers, and the name by which they knew the server. */
export const returnFix = (program: Program, selection: Selection, checks: readonly ContextUse[]): Fix =>
  new Rewrite(program, selection, checks).fix;
