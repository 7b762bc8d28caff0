// The variables, fields, parameters and getters through which one server gets to its connections.
import { unique } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  contains,
  descendants,
  isAccess,
  isWritten,
  keyOf,
  parametersOf,
  valueOfMember,
  type Access,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import { calleesOf } from '../../../../src/mcp/call-graph.js';
import { Program } from '../../../../src/mcp/program.js';
import { serversIn } from '../../../../src/mcp/serving.js';
import {
  forwardedParameterAt,
  parameterOf,
  type ForwardedParameter,
} from '../../../stdio/facts/forwarded-parameters.js';
import { fieldOf, referencesToMember, type Holder } from '../../../stdio/facts/holder.js';
import { setsUp } from '../../../stdio/facts/later-uses.js';
import { isBuiltBy } from '../../../stdio/facts/trace.js';
import { withoutInnerServer } from './server-expression.js';
import {
  callsOfGetter,
  getterAt,
  lazyGetterOf,
  lazyVariableAt,
  soleResultOf,
  type LazyGetter,
} from './shared-getter.js';
import { optionAt, type Option } from './shared-option.js';
import { membersUsedBy } from './shared-uses.js';
import { sharedVariableAt } from './shared-variable.js';

export type Place =
  /** A variable or a field. */
  | { kind: 'holder'; holder: Holder }
  | { kind: 'parameter'; forwarded: ForwardedParameter }
  | { kind: 'option'; option: Option }
  /** A field that only keeps a parameter. */
  | { kind: 'kept'; holder: Holder }
  /** A getter, or a variable that the first request fills. */
  | { kind: 'getter'; lazy: LazyGetter | undefined }
  /** A variable of one request. */
  | { kind: 'local' }
  /** An expression that builds the server where it stands. */
  | { kind: 'built' };

/** A place that has the server. */
export type ServerReference = Place & {
  node: ts.Node;
  /** All the expressions that read it, or write it. */
  references: ts.Node[];
  incoming: Link[];
  outgoing: Link[];
};

export interface Link {
  from: ServerReference;
  reference: ts.Node;
  /** The receiver, the argument or the value: `reference`, or the low-level server inside it. */
  expression: ts.Node;
  /** Undefined where the server is connected. */
  to: ServerReference | undefined;
}

type Found = Place & Pick<ServerReference, 'node' | 'references'> & { sources: ts.Node[] };

/** The references to one server, linked from where it is built to where it is connected. */
export class ReferenceGraph {
  /** Sorted so that each comes after those that pass it the server. */
  readonly serverReferences: ServerReference[] = [];
  /** The first expression that could not be followed. */
  untraced: ts.Node | undefined;
  private readonly byNode = new Map<ts.Node, ServerReference>();

  constructor(
    private readonly program: Program,
    private readonly isPerRequest: (node: ts.Node) => boolean,
  ) {}

  /** Follows an expression back to where its server is built. */
  follow(expression: ts.Node, to?: ServerReference): void {
    const reference = withoutInnerServer(this.program, expression);
    const found = this.placeAt(reference);
    if (!found) this.untraced ??= reference;
    else {
      const link = { from: this.add(found), reference, expression, to };
      link.from.outgoing.push(link);
      to?.incoming.push(link);
    }
  }

  private add({ sources, ...found }: Found): ServerReference {
    const known = this.byNode.get(found.node);
    if (known) return known;
    const serverReference: ServerReference = { ...found, incoming: [], outgoing: [] };
    this.byNode.set(found.node, serverReference);
    for (const source of sources) this.follow(source, serverReference);
    this.serverReferences.push(serverReference);
    if (found.kind === 'parameter') this.addOtherImplementations(found.forwarded);
    return serverReference;
  }

  /** The other methods that a call may run get the factory too. */
  private addOtherImplementations({ parameter, calls }: ForwardedParameter): void {
    const position = parametersOf(parameter.parent).indexOf(parameter);
    for (const fn of calleesOf(
      this.program,
      calls.map(({ call }) => call),
    )) {
      const other = parametersOf(fn)[position];
      const found = other && this.parameter(other);
      if (found) this.add(found);
      else if (other && !this.program.inTest(other)) this.untraced ??= other;
    }
  }

  private parameter(parameter: ts.ParameterDeclaration): Found | undefined {
    const { program } = this;
    const forwarded = ts.isIdentifier(parameter.name) ? forwardedParameterAt(program, parameter) : undefined;
    if (!forwarded) return undefined;
    const asField = parameter.modifiers
      ? referencesToMember(program, parameter.parent.parent, parameter.name.getText())
      : [];
    const references = [...bindingOf(parameter.name)!.references, ...asField];
    const sources = forwarded.calls.filter(({ call }) => !program.inTest(call)).map(({ argument }) => argument);
    return references.some(isWritten)
      ? undefined
      : { kind: 'parameter', forwarded, node: parameter, references, sources };
  }

  private placeAt(node: ts.Node): Found | undefined {
    const { program } = this;
    const parameter = parameterOf(node);
    if (parameter) return this.parameter(parameter);

    const option = optionAt(program, node);
    if (option) {
      const sources = option.members.filter((member) => !program.inTest(member)).map(valueOfMember);
      return { kind: 'option', option, node: option.element, references: bindingOf(node)!.references, sources };
    }
    const filled = this.isPerRequest(node) ? lazyVariableAt(program, node) : undefined;
    if (filled) {
      const references = filled.references.filter(({ pos }) => pos >= (filled.guard ?? filled.source).end);
      return { kind: 'getter', lazy: filled, node: filled.source, references, sources: [] };
    }

    const fn = getterAt(program, node);
    const lazy = fn && lazyGetterOf(program, fn);
    if (!lazy && this.builds(node)) return { kind: 'built', node, references: [node], sources: [] };
    if (fn) {
      const result = soleResultOf(fn);
      const references = callsOfGetter(program, fn);
      return (lazy ?? result) && { kind: 'getter', lazy, node: fn, references, sources: lazy ? [] : [result!] };
    }

    const holder = sharedVariableAt(program, node);
    return holder ? this.held(holder) : isAccess(node) ? this.field(node) : undefined;
  }

  private field(use: Access): Found | undefined {
    const { program } = this;
    const key = keyOf(use);
    const declares = (owner: ts.Node): boolean =>
      descendants(owner).some(
        (node) => keyOf(node) === key && (node.parent === owner || ts.isParameter(node) || isWritten(node)),
      );
    const holders = program.flow.lineageOf(use.expression).filter(({ node }) => !node || !program.inTest(node));
    const [owner, ...others] = unique(
      holders.flatMap(({ kind, node }) =>
        kind === 'instance' && node && ts.isClassLike(node) && declares(node) ? [node] : [],
      ),
    );
    if (!owner || others.length > 0 || holders.some(({ kind }) => kind === 'shape' || kind === 'object'))
      return undefined;

    const asParameter = owner.members
      .findLast(ts.isConstructorDeclaration)
      ?.parameters.find(({ name, modifiers }) => modifiers && name.getText() === key);
    if (asParameter) return this.parameter(asParameter);
    const holder = fieldOf(program, owner, use);
    if (!holder || (isWritten(use) && !contains(holder.source, use))) return undefined;
    return this.held({ ...holder, references: [use, ...holder.references] });
  }

  private held(holder: Holder): Found {
    const { source, value, references, owner } = holder;
    const found = { node: source, references, sources: this.builds(value) && !this.isLazy(value) ? [] : [value] };
    if (!owner && source === holder.declaration && this.isPerRequest(source) && found.sources.length > 0)
      return { kind: 'local', ...found };
    const isKept =
      owner && parameterOf(value) && !references.some((node) => membersUsedBy(this.program, node)?.some(setsUp));
    return { kind: isKept ? 'kept' : 'holder', holder, ...found };
  }

  private isLazy(value: ts.Node): boolean {
    const fn = getterAt(this.program, withoutInnerServer(this.program, value));
    return fn !== undefined && lazyGetterOf(this.program, fn) !== undefined;
  }

  private builds(value: ts.Node): boolean {
    const { program } = this;
    const holders = ts.isObjectBindingPattern((value.parent as ts.VariableDeclaration).name ?? value)
      ? descendants((value.parent as ts.VariableDeclaration).name)
      : [value];
    return isBuiltBy(
      program,
      value,
      holders.flatMap((node) => serversIn(program, node)),
    );
  }
}
