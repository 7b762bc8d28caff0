// Uses of the members that the SDK keeps to itself.
import { literalText, squeezed } from '../../engine/syntax/nodes.js';
import type { Value } from '../../analysis/flow/cells.js';
import type { Read } from '../../analysis/flow/flow.js';
import type { Program } from '../program.js';
import { hasRole } from './roles.js';

export const PRIVATE_METHODS =
  /^(validateTool(In|Out)put|executeToolHandler|createToolError|handle\w+(Completion|Polling)|set(Tool|Resource|Prompt|Completion)RequestHandlers?|isMessageIgnored|assertTask\w+)$/;
const PRIVATE_FIELDS =
  /^_(registered\w+|\w+Handlers?|\w+Initialized|transport|serverInfo|(client|server)?[cC]apabilities|clientVersion|instructions|on[a-z]+|create\w+)$/;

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
  const isSdkObject = (owner: Value): boolean =>
    isOf(owner.module) && hasRole(owner, 'mcp-server', 'server', 'client', 'transport');
  return [...flow.reads, ...reflectedReadsOf(program)].filter(({ key, receiver }) => {
    if (!key.startsWith('_') && !PRIVATE_METHODS.test(key)) return false;
    const owners = flow.lineageOf(receiver);
    const isSubclassField = owners.some(
      ({ kind, declared, members }) => kind === 'instance' && (declared.has(key) || members.get(key)?.sources.size),
    );
    return owners.some(isSdkObject) && (!isSubclassField || PRIVATE_FIELDS.test(key) || PRIVATE_METHODS.test(key));
  });
}
