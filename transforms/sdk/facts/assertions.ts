// What a test asserts of a value, in the words of `expect`, chai, AVA or `node:assert`.
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  contains,
  descendants,
  invocationOf,
  keyOf,
  methodCall,
  outermost,
  type Access,
} from '../../../src/engine/syntax/nodes.js';

export interface Assertion {
  /** `expect` for Jest, Vitest and chai, or the object that has the method: `assert`, `sinon.assert`, `t.assert`. */
  library: string;
  /** The last word: `toBe`, `equal`, `calledOnce`, `true`. */
  name: string;
  /** Undefined for one of chai's that takes nothing. */
  call: ts.CallExpression | undefined;
  expected: readonly ts.Expression[];
  isNegated: boolean;
}

/** The assertions of AVA. */
const OF_TEST_OBJECT = /^t\.(is|not|true|false|truthy|falsy|deepEqual|notDeepEqual|like|regex|notRegex)$/;

/** The assertion that has this expression as its subject. */
export function assertionOn(subject: ts.Node): Assertion | undefined {
  const outer = outermost(subject);
  const { parent } = outer;
  if (!ts.isCallExpression(parent) || parent.arguments[0] !== outer) return undefined;
  const callee = parent.expression.getText();
  const [, library, name = 'ok'] = /^((?:\w+\.)?assert(?:\.strict)?)(?:\.(\w+))?$/.exec(callee) ?? [];
  if (library)
    return { library, name, call: parent, expected: parent.arguments.slice(1), isNegated: /not|never/i.test(name) };
  const own = OF_TEST_OBJECT.exec(callee)?.[1];
  if (own)
    return {
      library: 't',
      name: own,
      call: parent,
      expected: parent.arguments.slice(1),
      isNegated: /^(not|fals)/.test(own),
    };
  if (!/^expect(\.soft)?$/.test(callee)) return undefined;
  const words: Access[] = [];
  for (let next = accessOn(parent); next; next = accessOn(next)) words.push(next);
  const last = words.at(-1);
  if (!last) return undefined;
  const call = invocationOf(last) as ts.CallExpression | undefined;
  const isNegated = words.some((word) => keyOf(word) === 'not');
  return { library: 'expect', name: keyOf(last) ?? '', call, expected: call?.arguments ?? [], isNegated };
}

/** Whether a test only asks if a method is there: `typeof server.connect`, `expect(server.connect).toBeDefined()`. */
export const isOnlyPresenceTest = (method: ts.Node): boolean =>
  ts.isTypeOfExpression(outermost(method).parent) ||
  /^(toBe(Defined|TypeOf|InstanceOf)|isFunction)$/.test(assertionOn(method)?.name ?? '');

/** Whether a call is inside `expect(…).rejects`, `assert.rejects(…)` or the like. */
export const isExpectedToReject = (call: ts.Node): boolean =>
  /\b(rejects|rejected(With)?|throwsAsync)\b|\.catch\(/.test(ts.findAncestor(call, ts.isStatement)!.getText());

/** The assertion that has this node among what it expects. */
export function assertionExpecting(node: ts.Node): Assertion | undefined {
  for (
    let call = ts.findAncestor(node.parent, ts.isCallExpression);
    call;
    call = ts.findAncestor(call.parent, ts.isCallExpression)
  ) {
    const [subject] = descendants(call.expression).find(ts.isCallExpression)?.arguments ?? call.arguments;
    const assertion = subject && assertionOn(subject);
    if (assertion?.expected.some((expected) => contains(expected, node))) return assertion;
  }
  return undefined;
}

/** Whether a test fails unless it finds this value: as what an assertion expects, or in `assert(text.includes(…))`. */
export function isExpected(node: ts.Node): boolean {
  const assertion = assertionExpecting(node) ?? (methodCall(node.parent) && assertionOn(node.parent));
  return assertion !== undefined && !assertion.isNegated;
}
