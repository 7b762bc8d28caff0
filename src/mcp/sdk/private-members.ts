// Uses of the members that the SDK keeps to itself.
import { literalText, squeezed } from '../../engine/syntax/nodes.js';
import type { Read } from '../../analysis/flow/flow.js';
import type { Program } from '../program.js';
import { PRIVATE_METHODS, isPrivateMember } from './member-names.js';

/** `Reflect.get(object, 'key')` and its kin, which get past the compiler as a cast does. */
const reflectedReadsOf = ({ flow, invocations }: Program): Read[] =>
  invocations.flatMap((node) => {
    const [holder, name] = node.arguments ?? [];
    const key = literalText(name);
    const isReflection =
      key !== undefined &&
      /^(Reflect\.\w+|Object\.(defineProperty|getOwnPropertyDescriptor))$/.test(squeezed(node.expression));
    return isReflection ? [{ node, key, receiver: flow.cell(holder!) }] : [];
  });

/** The reads of private members, on the objects that come from the modules which `isOf` accepts. */
export function privateReadsOf(program: Program, isOf: (module: string | undefined) => boolean): Read[] {
  const { flow } = program;
  return [...flow.reads, ...reflectedReadsOf(program)].filter(
    ({ key, receiver }) =>
      (key.startsWith('_') || PRIVATE_METHODS.test(key)) &&
      flow.lineageOf(receiver).some((owner) => isOf(owner.module) && isPrivateMember(owner, key)),
  );
}
