// Variables, parameters, functions and classes.
import { ts } from '../../engine/syntax/compiler.js';
import { hasModifier, keyOf } from '../../engine/syntax/nodes.js';
import { ANY_KEY, Cell, type Value } from './cells.js';
import type { Flow } from './flow.js';
import { iterate, listOf, read, readAt } from './members.js';
import { annotationOf, conform, instantiate } from './types.js';

type Declaration = ts.VariableDeclaration | ts.ParameterDeclaration | ts.PropertyDeclaration | ts.BindingElement;

function addElement(flow: Flow, element: ts.BindingElement): void {
  const pattern = element.parent;
  const [whole, out] = [flow.cell(pattern), flow.cell(element)];
  if (ts.isArrayBindingPattern(pattern)) {
    if (element.dotDotDotToken) flow.add(out, listOf(flow, element, 'list', iterate(flow, whole)));
    else read(flow, whole, String(pattern.elements.indexOf(element)), out);
  } else if (element.dotDotDotToken) {
    flow.link(whole, flow.madeBy(element, 'object').bases);
    flow.add(out, flow.madeBy(element, 'object'));
  } else readAt(flow, element, whole, keyOf(element), out);
}

function addVariable(flow: Flow, node: Declaration): void {
  const cell = flow.cell(node);
  const annotation = ts.isBindingElement(node) ? undefined : annotationOf(node);
  if (!ts.isPropertyDeclaration(node)) flow.link(cell, flow.cell(node.name));
  if (node.initializer) flow.link(flow.cell(node.initializer), cell);
  if (annotation) flow.link(flow.cell(annotation), cell);
  if (annotation && node.initializer) conform(flow, flow.cell(node.initializer), flow.cell(annotation));
  if (ts.isBindingElement(node)) addElement(flow, node);
  else if (ts.isParameter(node) && node.dotDotDotToken) flow.add(cell, flow.madeBy(node, 'list'));
  else if (ts.isVariableDeclaration(node)) {
    const loop = node.parent.parent;
    if (ts.isForOfStatement(loop)) iterate(flow, flow.cell(loop.expression), cell);
    else if (ts.isForInStatement(loop)) flow.add(cell, flow.string);
  }
}

function addFunction(flow: Flow, node: ts.SignatureDeclaration): void {
  flow.add(flow.cell(node), flow.madeBy(node, 'function'));
  if ((ts.isFunctionDeclaration(node) || ts.isFunctionExpression(node)) && node.name)
    flow.link(flow.cell(node), flow.cell(node.name));
  const returns = flow.slot('returns', node);
  if (ts.isArrowFunction(node) && !ts.isBlock(node.body)) flow.link(flow.cell(node.body), returns);
  const annotation = annotationOf(node);
  if (!annotation) return;
  flow.link(flow.cell(annotation), returns);
  conform(flow, returns, flow.cell(annotation));
}

/** A member of a class or of an object literal. */
export function addMember(flow: Flow, holder: Value, member: ts.Node, content: Cell = flow.cell(member)): void {
  const key = keyOf(member);
  if (key !== undefined) holder.declare(key);
  const cell = flow.member(holder, key ?? ANY_KEY);
  if (ts.isSetAccessor(member)) member.parameters.forEach((parameter) => flow.link(cell, flow.cell(parameter)));
  else flow.link(ts.isGetAccessor(member) ? flow.slot('returns', member) : content, cell);
}

function addClass(flow: Flow, node: ts.ClassLikeDeclaration): void {
  const [constructor, instance] = [flow.madeBy(node, 'class'), flow.madeBy(node, 'instance')];
  flow.add(flow.cell(node), constructor);
  flow.add(flow.slot('this', node), instance);
  if (node.name) flow.link(flow.cell(node), flow.cell(node.name));
  for (const member of node.members) {
    if (flow.model.describesWrite(member)) continue;
    if (!ts.isConstructorDeclaration(member))
      addMember(flow, hasModifier(member, ts.SyntaxKind.StaticKeyword) ? constructor : instance, member);
    else
      for (const parameter of member.parameters)
        if (ts.getModifiers(parameter)?.length) addMember(flow, instance, parameter);
  }
  for (const { token, types } of node.heritageClauses ?? []) {
    for (const type of types) {
      if (token === ts.SyntaxKind.ImplementsKeyword) {
        const promised = new Cell();
        instantiate(flow, flow.cell(type.expression), type, promised);
        conform(flow, flow.holding(instance), promised);
        continue;
      }
      flow.link(flow.cell(type.expression), constructor.bases);
      flow.on(flow.cell(type.expression), (base) => {
        if (base.kind === 'class') {
          flow.add(instance.bases, flow.madeBy(base.node!, 'instance'));
          flow.link(flow.slot('this', node), flow.slot('this', base.node!));
        } else if (base.module)
          flow.add(instance.bases, flow.model.construct(flow, base, node) ?? flow.opaque(base.module));
      });
    }
  }
}

export function addDeclaration(flow: Flow, node: ts.Node): void {
  if (
    ts.isVariableDeclaration(node) ||
    ts.isBindingElement(node) ||
    ts.isPropertyDeclaration(node) ||
    (ts.isParameter(node) && node.name)
  )
    addVariable(flow, node);
  else if (ts.isFunctionLike(node) && !ts.isJSDocSignature(node) && !ts.isJSDocFunctionType(node))
    addFunction(flow, node);
  else if (ts.isClassLike(node)) addClass(flow, node);
  else if (ts.isEnumDeclaration(node)) {
    const object = flow.madeBy(node, 'object');
    for (const member of node.members)
      addMember(
        flow,
        object,
        member,
        member.initializer ? flow.cell(member.initializer) : flow.holding(flow.primitive),
      );
    flow.add(flow.cell(node.name), object);
  } else if (ts.isReturnStatement(node) && node.expression) {
    const fn = ts.findAncestor(node, ts.isFunctionLike);
    if (fn) flow.link(flow.cell(node.expression), flow.slot('returns', fn));
  }
}
