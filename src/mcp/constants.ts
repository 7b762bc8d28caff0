// Which values stay the same while a server runs, and are made from nothing but its code and its settings.
import type { Value } from '../analysis/flow/cells.js';
import { writeAt } from '../analysis/writes.js';
import { getOrCreate, memoize } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import {
  accessOn,
  bodyOf,
  invocationOf,
  isWritten,
  keyOf,
  methodCall,
  ownerOf,
  unwrap,
} from '../engine/syntax/nodes.js';
import { bindingOf, isGlobal } from '../engine/syntax/scopes.js';
import { callersOf, callsLeadingTo, deepReachOf, laterFunctionsOf } from './call-graph.js';
import { isInput, originsOf } from './origins.js';
import type { Program } from './program.js';
import { readsSettings } from './purity.js';
import { constructionsOf, serversOf } from './serving.js';

/** The values of an expression, without those that only a declared type or a test accounts for. */
export const realValuesOf = (program: Program, node: ts.Node): Value[] =>
  program.flow
    .valuesOf(node)
    .filter(
      ({ kind, node: made }) =>
        kind !== 'shape' &&
        !(made && (ts.isTypeNode(made) || program.inTest(made) || (kind === 'function' && !bodyOf(made)))),
    );

/** An expression, and the named members that are read of it in turn. */
export function chainFrom(node: ts.Node): ts.Node[] {
  const access = accessOn(node);
  return [node, ...(access && keyOf(access) !== undefined ? chainFrom(access) : [])];
}

const COPIERS = /^(map|flatMap|filter|slice|concat|split|keys|values|entries|from)$/;

/** A list that a builtin has just made, or a constant of the same function that holds one. */
export function isFreshCopy({ flow }: Program, node: ts.Node): boolean {
  const [declaration] = bindingOf(unwrap(node))?.declarations ?? [];
  const isOwnConstant =
    declaration &&
    ts.isVariableDeclaration(declaration) &&
    declaration.parent.flags & ts.NodeFlags.Const &&
    ownerOf(declaration) === ownerOf(node);
  const made = isOwnConstant ? declaration.initializer : node;
  const method = made && methodCall(unwrap(made));
  return method !== undefined && COPIERS.test(method.name) && flow.functionsOf(method.access).length === 0;
}

const lateCodeOf = memoize((program: Program) => deepReachOf(program, laterFunctionsOf(program)));

/** For each value, the members that change after it is set up. Undefined stands for any. */
const keysWrittenLateOf = memoize((program: Program): Map<Value, Set<string | undefined>> => {
  const found = new Map<Value, Set<string | undefined>>();
  for (const node of program.nodes) {
    const write = writeAt(program, node);
    const owner = write && ownerOf(node);
    if (!write || !owner || !lateCodeOf(program).has(owner) || isFreshCopy(program, write.target)) continue;
    if (ts.isConstructorDeclaration(owner) && write.target.kind === ts.SyntaxKind.ThisKeyword) continue;
    for (const value of program.flow.aliasesOf(write.target))
      if (!value.node || ownerOf(value.node) !== owner) getOrCreate(found, value, () => new Set()).add(write.key);
  }
  return found;
});

export function changesWhileServing(program: Program, node: ts.Node): boolean {
  const isReassignedLate = (name: ts.Node): boolean => {
    const { references = [], declarations = [] } = bindingOf(name) ?? {};
    return references.some(
      (reference) =>
        isWritten(reference) &&
        lateCodeOf(program).has(ownerOf(reference)) &&
        ownerOf(reference) !== ownerOf(declarations[0]!),
    );
  };
  if (isReassignedLate(ts.isVariableDeclaration(node) ? node.name : node)) return true;
  if (!ts.isExpression(node)) return false;
  const access = accessOn(node);
  const key = access && keyOf(access);
  return program.flow.lineageOf(node).some((value) => {
    const keys = value.kind === 'modelled' ? undefined : keysWrittenLateOf(program).get(value);
    return keys !== undefined && (key === undefined || keys.has(undefined) || keys.has(key));
  });
}

/** The `Date` of `new Date(text)` or `Date.parse(text)`, which read no clock. */
export function isGivenDate(node: ts.Node): boolean {
  if (!isGlobal(node) || node.text !== 'Date') return false;
  const made = invocationOf(node);
  return made
    ? ts.isNewExpression(made) && made.arguments?.[0] !== undefined && !ts.isSpreadElement(made.arguments[0])
    : /^(parse|UTC)$/.test(keyOf(accessOn(node) ?? node) ?? '');
}

function comesFromOutside(program: Program, node: ts.Node): boolean {
  if (isGivenDate(node)) return false;
  // A regular expression with these flags remembers where it stopped.
  if (ts.isRegularExpressionLiteral(node)) return /\/\w*[gy]\w*$/.test(node.text);
  if (ts.isParameter(node)) return callersOf(program, node.parent).length === 0;
  if (ts.isVariableDeclaration(node)) return (ts.getCombinedModifierFlags(node) & ts.ModifierFlags.Ambient) !== 0;
  const isSetting = (link: ts.Node): boolean =>
    program.flow.valuesOf(link).some((value) => value.kind === 'external' && readsSettings(value));
  return isInput(program, node) && !chainFrom(node).some(isSetting);
}

/** The calls on the way to building a server. */
export const startUpOf = memoize((program: Program) =>
  callsLeadingTo(
    program,
    serversOf(program).flatMap((server) => constructionsOf(program, server)),
  ),
);

/** The functions that went into a constant. Undefined for a value that is no constant. */
export const constantOf = memoize((program: Program) =>
  memoize((value: ts.Node): ts.Node[] | undefined => {
    const { nodes } = originsOf(program, [value], [], startUpOf(program));
    const varies = nodes.some((node) => comesFromOutside(program, node) || changesWhileServing(program, node));
    return varies ? undefined : nodes.filter(bodyOf);
  }),
);

/** The expression, or what the constant that it names is set to. */
export function writtenValueOf(node: ts.Node): ts.Node {
  const [declaration] = bindingOf(unwrap(node))?.declarations ?? [];
  const isConstant =
    declaration && ts.isVariableDeclaration(declaration) && declaration.parent.flags & ts.NodeFlags.Const;
  return unwrap((isConstant && declaration.initializer) || node);
}
