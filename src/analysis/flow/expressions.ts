// What each kind of expression does with values.
import { bulkDataOf } from '../../engine/syntax/bulk-data.js';
import { ts } from '../../engine/syntax/compiler.js';
import {
  hasModifier,
  inTypeScript,
  isAccess,
  isAssignment,
  keyOf,
  literalText,
  methodCall,
  ownerOf,
  parametersOf,
  sourceOf,
  unwrap,
  valueOfMember,
} from '../../engine/syntax/nodes.js';
import { isGlobal } from '../../engine/syntax/scopes.js';
import { asyncBodyRunBy } from '../downlevel.js';
import { ITERATING_METHODS, callIterating } from './builtins.js';
import { callAt, construct, initialize, invoke } from './calls.js';
import { GLOBAL, ANY_KEY, Cell, type Value } from './cells.js';
import { addMember } from './declarations.js';
import type { Flow } from './flow.js';
import { iterate, read, readAt, write } from './members.js';
import { conform } from './types.js';

const { SyntaxKind: Kind } = ts;

const EITHER_OPERAND = new Set([Kind.BarBarToken, Kind.QuestionQuestionToken, Kind.AmpersandAmpersandToken]);

/** The class or object member, or the plain function, that gives `this` its meaning. */
const thisHolderOf = (node: ts.Node): ts.Node | undefined =>
  ts.findAncestor(
    node,
    (outer) => ts.isClassElement(outer) || (ts.isFunctionLike(outer) && !ts.isArrowFunction(outer)),
  );

function addThis(flow: Flow, node: ts.Node): void {
  const holder = thisHolderOf(node);
  if (!holder) return;
  const { parent } = holder;
  const out = flow.cell(node);
  if (ts.isObjectLiteralExpression(parent)) flow.add(out, flow.madeBy(parent, 'object'));
  else if (!ts.isClassLike(parent)) flow.link(flow.slot('this', holder), out);
  else if (node.kind === Kind.SuperKeyword) flow.link(flow.madeBy(parent, 'instance').bases, out);
  else
    flow.link(
      hasModifier(holder, Kind.StaticKeyword) || ts.isClassStaticBlockDeclaration(holder)
        ? flow.cell(parent)
        : flow.slot('this', parent),
      out,
    );
}

const isModuleExports = (node: ts.Node): boolean =>
  (isGlobal(node) && node.text === 'exports') ||
  (ts.isPropertyAccessExpression(node) &&
    node.name.text === 'exports' &&
    isGlobal(node.expression) &&
    node.expression.text === 'module');

const receiverCell = (flow: Flow, node: ts.Node): Cell =>
  isModuleExports(node) ? flow.slot('exports', node.getSourceFile()) : flow.cell(node);

function assign(flow: Flow, written: ts.Node, assigned: Cell): void {
  const target = unwrap(written);
  if (flow.model.describesWrite(target)) return;
  if (isModuleExports(target)) flow.link(assigned, receiverCell(flow, target));
  else if (isAccess(target)) write(flow, receiverCell(flow, target.expression), keyOf(target), assigned);
  else if (ts.isArrayLiteralExpression(target))
    target.elements.forEach((element, index) => assign(flow, element, read(flow, assigned, String(index))));
  else if (ts.isObjectLiteralExpression(target)) {
    for (const member of target.properties) {
      const part = new Cell();
      readAt(flow, member, assigned, keyOf(member), part);
      assign(flow, valueOfMember(member), part);
    }
  } else if (!isGlobal(target)) flow.link(assigned, flow.cell(target));
}

function addBinary(flow: Flow, node: ts.BinaryExpression): void {
  const [operator, out] = [node.operatorToken.kind, flow.cell(node)];
  if (operator === Kind.PlusToken || operator === Kind.PlusEqualsToken) return flow.add(out, flow.string);
  if (operator === Kind.QuestionQuestionEqualsToken || operator === Kind.BarBarEqualsToken)
    flow.link(flow.cell(node.left), out);
  if (isAssignment(node)) assign(flow, node.left, flow.cell(node.right));
  else if (operator !== Kind.CommaToken && !EITHER_OPERAND.has(operator)) return flow.add(out, flow.primitive);
  else if (operator !== Kind.CommaToken && operator !== Kind.AmpersandAmpersandToken)
    flow.link(flow.cell(node.left), out);
  flow.link(flow.cell(node.right), out);
}

function addLiteral(flow: Flow, node: ts.ObjectLiteralExpression | ts.ArrayLiteralExpression): void {
  const value = flow.madeBy(node, ts.isObjectLiteralExpression(node) ? 'object' : 'list');
  flow.add(flow.cell(node), value);
  if (bulkDataOf(sourceOf(node)).has(node)) {
    for (const part of [value, flow.string, flow.primitive]) flow.add(flow.member(value, ANY_KEY), part);
    return;
  }
  if (ts.isObjectLiteralExpression(node)) {
    for (const member of node.properties) {
      if (ts.isSpreadAssignment(member)) flow.link(flow.cell(member.expression), value.bases);
      else addMember(flow, value, member, flow.cell(valueOfMember(member)));
    }
    return;
  }
  const hasPlaces = !node.elements.some(ts.isSpreadElement);
  node.elements.forEach((element, index) => {
    if (ts.isSpreadElement(element)) iterate(flow, flow.cell(element.expression), flow.member(value, ANY_KEY));
    else flow.link(flow.cell(element), flow.member(value, hasPlaces ? String(index) : ANY_KEY));
  });
}

function addCast(flow: Flow, node: ts.Node, inner: ts.Node, type: ts.TypeNode): void {
  conform(flow, flow.cell(inner), flow.cell(type));
  if (flow.cell(node) !== flow.cell(inner))
    for (const source of [inner, type]) flow.link(flow.cell(source), flow.cell(node));
}

/** Everything but calls. */
export function addExpression(flow: Flow, node: ts.Node): void {
  if (isAccess(node)) readAt(flow, node, receiverCell(flow, node.expression), keyOf(node), flow.cell(node));
  else if (ts.isStringLiteralLike(node) || ts.isTemplateExpression(node) || ts.isTypeOfExpression(node))
    flow.add(flow.cell(node), flow.string);
  else if (
    ts.isNumericLiteral(node) ||
    ts.isPrefixUnaryExpression(node) ||
    [Kind.TrueKeyword, Kind.FalseKeyword, Kind.NullKeyword].includes(node.kind)
  )
    flow.add(flow.cell(node), flow.primitive);
  else if (ts.isObjectLiteralExpression(node) || ts.isArrayLiteralExpression(node)) addLiteral(flow, node);
  else if (ts.isBinaryExpression(node)) addBinary(flow, node);
  else if (ts.isConditionalExpression(node))
    for (const branch of [node.whenTrue, node.whenFalse]) flow.link(flow.cell(branch), flow.cell(node));
  else if (ts.isAssertionExpression(node) || ts.isSatisfiesExpression(node))
    addCast(flow, node, node.expression, node.type);
  else if (ts.isExpressionWithTypeArguments(node)) flow.link(flow.cell(node.expression), flow.cell(node));
  else if (ts.isYieldExpression(node) && node.expression && asyncBodyRunBy(ownerOf(node).parent))
    flow.link(flow.cell(node.expression), flow.cell(node));
  else if (node.kind === Kind.ThisKeyword || node.kind === Kind.SuperKeyword) addThis(flow, node);
  else if (ts.isParenthesizedExpression(node) && !inTypeScript(node)) {
    const type = ts.getJSDocType(node);
    if (type) addCast(flow, node, node.expression, type);
  }
}

/** Methods that every function or promise has. Returns whether it was one. */
function addUniversalMethod(flow: Flow, node: ts.CallExpression, name: string, receiver: Cell): boolean {
  const out = flow.cell(node);
  if (name === 'call') invoke(flow, receiver, callAt(flow, node, node.arguments.slice(1)));
  else if (name === 'apply' && node.arguments[1])
    invoke(flow, receiver, callAt(flow, node, [ts.factory.createSpreadElement(node.arguments[1])]));
  else if (name === 'then' && node.arguments[0])
    invoke(flow, flow.cell(node.arguments[0]), flow.callOf(node, [receiver], out));
  else if (name === 'catch' || name === 'finally' || (name === 'bind' && node.arguments.length <= 1))
    flow.link(receiver, out);
  else return false;
  if ((name === 'catch' || name === 'finally') && node.arguments[0])
    invoke(flow, flow.cell(node.arguments[0]), flow.callOf(node, []));
  return name !== 'call' && name !== 'apply';
}

/** The body gets the `this` and the arguments of the function around it. */
function addAsyncBody(flow: Flow, node: ts.CallExpression, body: ts.FunctionExpression): void {
  const given = parametersOf(ownerOf(node)).map((parameter) => flow.cell(parameter));
  const call = flow.callOf(node, given, flow.cell(node));
  invoke(flow, flow.cell(body), { ...call, receiver: flow.cell(node.arguments[0]!) });
}

/** `Object.defineProperty`, which is also what compilers make of a re-export in CommonJS. */
function addDefinition(flow: Flow, [target, key, descriptor]: readonly ts.Expression[]): void {
  if (!target || !descriptor) return;
  const defined = read(flow, flow.cell(descriptor), 'value');
  invoke(flow, read(flow, flow.cell(descriptor), 'get'), flow.callOf(descriptor, [], defined));
  write(flow, receiverCell(flow, target), literalText(key), defined);
}

/** `Reflect.get` is not recorded in `flow.reads`, so no transform rewrites it. On a modelled object its result is opaque. */
function addReflectedRead(flow: Flow, node: ts.Node, target: ts.Node, key: string | undefined): void {
  const isModelled = (value: Value): boolean =>
    flow.lineageOf(flow.holding(value)).some(({ kind }) => kind === 'modelled');
  const own = new Cell();
  flow.link(flow.cell(target), own, (value) => !isModelled(value));
  flow.on(flow.cell(target), (value) => isModelled(value) && flow.add(flow.cell(node), flow.opaque(GLOBAL)));
  read(flow, own, key, flow.cell(node));
}

/** Returns whether it knows the function of `Reflect`. */
function addReflection(flow: Flow, node: ts.CallExpression, name: string): boolean {
  const [target, second, list] = node.arguments;
  if (!target || !second) return false;
  if (name === 'get') addReflectedRead(flow, node, target, literalText(second));
  else if (name === 'set' && list) write(flow, flow.cell(target), literalText(second), flow.cell(list));
  else if (name === 'apply' && list) {
    const call = callAt(flow, node, [ts.factory.createSpreadElement(list)]);
    invoke(flow, flow.cell(target), { ...call, receiver: flow.cell(second) });
  } else return false;
  return true;
}

export function addCall(flow: Flow, node: ts.Node): void {
  if (ts.isNewExpression(node))
    return construct(flow, flow.cell(node.expression), callAt(flow, node, node.arguments ?? []));
  if (ts.isTaggedTemplateExpression(node)) return flow.add(flow.cell(node), flow.string);
  if (!ts.isCallExpression(node)) return;
  const asyncBody = asyncBodyRunBy(node);
  if (asyncBody) return addAsyncBody(flow, node, asyncBody);
  const call = callAt(flow, node, node.arguments);
  if (node.expression.kind === Kind.SuperKeyword)
    return initialize(flow, flow.madeBy(ts.findAncestor(node, ts.isClassLike) ?? node, 'class').bases, call);
  const method = methodCall(node);
  if (method) {
    call.receiver = flow.cell(method.receiver);
    if (method.name === 'defineProperty' && isGlobal(method.receiver)) addDefinition(flow, node.arguments);
    if (isGlobal(method.receiver) && method.receiver.text === 'Reflect' && addReflection(flow, node, method.name))
      return;
    if (addUniversalMethod(flow, node, method.name, call.receiver)) return;
    if (ITERATING_METHODS.has(method.name)) callIterating(flow, method.name, call.receiver, call, invoke);
  }
  invoke(flow, flow.cell(node.expression), call);
}
