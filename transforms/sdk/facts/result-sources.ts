// Where the parts of a result are written that keep it from fitting the SDK's type.
import { getOrCreate } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  bodyOf,
  inTypeScript,
  invocationOf,
  isAccess,
  isAssignment,
  isInlineFunction,
  keyOf,
  methodCall,
  returnedBy,
  unwrap,
  valueOfMember,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import type { TypeCheck } from './type-check.js';
import { KEEPS_ELEMENTS, alternativesOf, awaited, elementTypesOf, isAssignable, typesUnder } from './assignability.js';

/** A type as it is written: an export of the SDK, and what follows it, as in `Tool[]` or `Tool['inputSchema']`. */
export interface TypeName {
  name: string;
  key?: string;
  isList?: boolean;
}

/** A part of a result: what fits there, and how to write that, if it has a short name. */
export interface Slot {
  types: readonly ts.Type[];
  written: TypeName | undefined;
}

/** A constant, a function, or a list that is sorted in place, which has an inferred type that does not fit. */
export interface Source {
  node: ts.Node;
  /** The type that it could be annotated with. */
  written: TypeName | undefined;
  /** Its own literals whose types are widened. */
  literals: Set<ts.Node>;
  /** Whether it writes out an object, or only passes on those of other sources. */
  hasObjects: boolean;
}

const ELEMENT_OF_LIST = new Map([
  ['ListToolsResult.tools', 'Tool'],
  ['ListPromptsResult.prompts', 'Prompt'],
  ['ListResourcesResult.resources', 'Resource'],
  ['ListResourceTemplatesResult.resourceTemplates', 'ResourceTemplateType'],
  ['ListRootsResult.roots', 'Root'],
  ['GetPromptResult.messages', 'PromptMessage'],
  ['CallToolResult.content', 'ContentBlock'],
]);

function nameUnder(outer: TypeName | undefined, key: string): TypeName | undefined {
  if (!outer || outer.key !== undefined || outer.name === 'ContentBlock') return undefined;
  const element = ELEMENT_OF_LIST.get(`${outer.name}.${key}`);
  return element ? { name: element, isList: true } : { name: outer.name, key };
}

/** Traces the results of one program. A source that two results share is one object. */
export class SourceTracer {
  private readonly sources = new Map<ts.Node, Source>();
  private reached = new Set<Source>();

  constructor(
    private readonly check: TypeCheck,
    readonly isEditable: (node: ts.Node) => boolean,
  ) {}

  /** Undefined if some part does not fit for a reason that neither `as const` nor an annotation would repair. */
  sourcesOf(values: readonly ts.Node[], slot: Slot, owner: ts.Node): Source[] | undefined {
    this.reached = new Set();
    const isRepairable = values.every((value) => this.trace(value, slot, this.sourceAt(owner, slot)));
    return isRepairable ? [...this.reached] : undefined;
  }

  sourceAt(node: ts.Node, { written }: Slot): Source {
    return getOrCreate(this.sources, node, () => ({
      node,
      written: inTypeScript(node) ? written : undefined,
      literals: new Set(),
      hasObjects: false,
    }));
  }

  private fits(type: ts.Type, { types }: Slot): boolean {
    return types.length === 0 || isAssignable(this.check, awaited(this.check, type), types);
  }

  private trace(node: ts.Node, slot: Slot, source: Source): boolean {
    return this.fits(this.check.typeOf(node), slot) || this.traceMismatch(node, slot, source);
  }

  private traceMismatch(node: ts.Node, slot: Slot, source: Source): boolean {
    if (ts.isParenthesizedExpression(node) || ts.isAwaitExpression(node))
      return this.traceMismatch(node.expression, slot, source);
    if (ts.isObjectLiteralExpression(node)) return this.traceObject(node, slot, source);
    if (ts.isArrayLiteralExpression(node)) return this.traceElements(node.elements, slot, source);
    if (ts.isCallExpression(node)) return this.traceCall(node, slot, source);
    if (ts.isIdentifier(node) || isAccess(node)) return this.traceDeclaration(this.check.declarationOf(node), slot);
    return alternativesOf(node)?.every((value) => this.trace(value, slot, source)) ?? false;
  }

  private traceObject(object: ts.ObjectLiteralExpression, slot: Slot, source: Source): boolean {
    const { check } = this;
    const type = check.typeOf(object);
    source.hasObjects = true;
    this.reached.add(source);
    return type.getProperties().every((member) => {
      const inner = {
        types: typesUnder(check, slot.types, member.name),
        written: nameUnder(slot.written, member.name),
      };
      if (this.fits(check.checker.getTypeOfSymbol(member), inner)) return true;
      const declaration = member.valueDeclaration;
      if (!declaration || !ts.isObjectLiteralElementLike(declaration)) return false;
      return declaration.parent === object
        ? this.traceMember(valueOfMember(declaration), inner, source)
        : this.traceDeclaration(declaration, inner);
    });
  }

  /** The value of a member that does not fit. It may fit by itself, and be widened as it becomes a member. */
  private traceMember(value: ts.Node, slot: Slot, source: Source): boolean {
    if (!this.fits(this.check.typeOf(value), slot)) return this.traceMismatch(value, slot, source);
    const literals = (node: ts.Node): ts.Node[] =>
      ts.isParenthesizedExpression(node)
        ? literals(node.expression)
        : (alternativesOf(node)?.flatMap(literals) ?? [node]);
    const widened = literals(value).filter(ts.isStringLiteralLike);
    for (const literal of widened) source.literals.add(literal);
    this.reached.add(source);
    return widened.length > 0;
  }

  private elementSlot({ types, written }: Slot): Slot {
    return { types: elementTypesOf(this.check, types), written: written?.isList ? { name: written.name } : undefined };
  }

  private traceElements(elements: readonly ts.Expression[], slot: Slot, source: Source): boolean {
    // Objects that fit one by one can fail as a list, where each gets the others' members as `undefined`.
    if (elements.some(ts.isObjectLiteralExpression)) source.hasObjects = true;
    this.reached.add(source);
    return elements.every((element) =>
      ts.isSpreadElement(element)
        ? this.trace(element.expression, slot, source)
        : this.trace(element, this.elementSlot(slot), source),
    );
  }

  private traceCall(call: ts.CallExpression, slot: Slot, source: Source): boolean {
    const { check } = this;
    const method = methodCall(call);
    const [first] = call.arguments;
    if (method && check.checker.isArrayLikeType(check.typeOf(method.receiver))) {
      const { name, receiver } = method;
      if (name === 'map' && first) return this.traceCallback(first, this.elementSlot(slot));
      if (name === 'flatMap' && first) return this.traceCallback(first, slot);
      const list = unwrap(receiver);
      const inReceiver = ts.isArrayLiteralExpression(list) ? this.sourceAt(list, slot) : source;
      return (
        KEEPS_ELEMENTS.test(name) &&
        this.trace(receiver, slot, inReceiver) &&
        (name !== 'concat' || call.arguments.every((more) => this.trace(more, slot, source)))
      );
    }
    if (first && call.expression.getText() === 'Promise.resolve') return this.trace(first, slot, source);
    const callee = check.checker.getResolvedSignature(call)?.getDeclaration();
    if (!callee?.typeParameters) return this.traceDeclaration(callee, slot);
    // A generic wrapper, such as one that retries or logs, has the result of its callback.
    const callbacks = call.arguments.filter(isInlineFunction);
    return callbacks.length === 1 && this.traceDeclaration(callbacks[0], slot);
  }

  private traceCallback(callback: ts.Node, slot: Slot): boolean {
    return this.traceDeclaration(this.check.typeOf(callback).getCallSignatures()[0]?.getDeclaration(), slot);
  }

  private traceDeclaration(declaration: ts.Node | undefined, slot: Slot): boolean {
    if (!declaration || (declaration as ts.HasType).type || !this.isEditable(declaration)) return false;
    const source = this.sourceAt(declaration, slot);
    if (this.reached.has(source)) return true;
    this.reached.add(source);
    if (ts.isPropertyAssignment(declaration) || ts.isShorthandPropertyAssignment(declaration)) {
      source.written = undefined;
      return this.traceMember(valueOfMember(declaration), slot, source);
    }
    if (bodyOf(declaration)) return returnedBy(declaration).every((value) => this.trace(value, slot, source));
    if (!ts.isVariableDeclaration(declaration) && !ts.isPropertyDeclaration(declaration)) return false;
    const uses = bindingOf(declaration.name)?.references ?? [];
    const assigned = uses.flatMap((use) =>
      isAssignment(use.parent) && use.parent.left === use ? use.parent.right : [],
    );
    const added = uses.flatMap((use) => {
      const access = accessOn(use);
      return access && /^(push|unshift)$/.test(keyOf(access) ?? '') ? (invocationOf(access)?.arguments ?? []) : [];
    });
    const values = [...(declaration.initializer ? [declaration.initializer] : []), ...assigned];
    return (
      values.length > 0 &&
      values.every((value) => this.trace(value, slot, source)) &&
      this.traceElements(added, slot, source)
    );
  }
}
