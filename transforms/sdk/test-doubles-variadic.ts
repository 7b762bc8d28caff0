// A test double for `.tool()` becomes one for `registerTool()`, and what reads its arguments follows them.
import { assertionOn } from './facts/assertions.js';
import { RecordedCalls, type Expectation, type Receiver } from './facts/recorded-calls.js';
import { isEmptyLiteral } from './facts/schema-sites.js';
import { spiedNameOf, doublesOf, suitesOf, type Suite } from './facts/doubles.js';
import { isUntyped } from './facts/test-value-uses.js';
import type { Program } from '../../src/mcp/program.js';
import { overloadArgumentsOf, type Kind, type Part } from '../../src/mcp/sdk/overloads.js';
import { registrationsOf, soleDefinitionOf } from '../../src/mcp/sdk/registrations.js';
import { unique } from '../../src/engine/collections.js';
import type { Edit } from '../../src/engine/edits.js';
import type { Message } from '../../src/engine/messages.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import {
  invocationOf,
  isAccess,
  isWritten,
  keyOf,
  literalText,
  methodCall,
  rootOf,
  squeezed,
  type Access,
} from '../../src/engine/syntax/nodes.js';
import { nodesOf } from '../../src/engine/syntax/parse.js';
import { commentsWithin, renameKey, replace, replaceRange, replaceString } from '../../src/engine/syntax/rewrite.js';
import { bindingOf, freeName } from '../../src/engine/syntax/scopes.js';
import { fixed, manual, type Observation } from '../../src/engine/transform.js';
import { NEW_NAME, configuration, keyOfPart } from './registration.js';
import { forwardingMethods, isForwardingMethod } from './test-doubles-forwarding.js';
import { MESSAGES } from './test-doubles-messages.js';

/** What the arguments after the name, and after a resource's URI, are. */
type Layout = (Part | 'handler')[];

/** A registration as a test sees it. */
interface Signature {
  /** Undefined where it is computed. */
  name: string | undefined;
  layout: Layout;
}

const layoutsOf = (signatures: readonly Signature[]): Layout[] => [
  ...new Map(signatures.map(({ layout }) => [layout.join(), layout])).values(),
];

/** The edits for one place, or the place itself if there are none that are sure to be right. */
type Outcome = Edit[] | ts.Node;

const isEdits = (outcome: Outcome): outcome is Edit[] => Array.isArray(outcome);

const isRead = (receiver: Receiver): receiver is ts.ParameterDeclaration | ts.BindingElement =>
  !ts.isOmittedExpression(receiver) && bindingOf(receiver.name)?.references.length !== 0;

/** The record of a stub or a spy, whose type follows the method's. */
function isTypedBySdk(pick: Access): boolean {
  const declaration = bindingOf(rootOf(pick))?.declarations[0];
  return !/\bunknown\b|\[\]/.test(declaration?.getText() ?? '');
}

class ArgumentMapping {
  /** The position of the configuration object. */
  private readonly start: number;

  constructor(
    private readonly kind: Kind,
    private readonly signatures: readonly Signature[],
    /** Those that the test may look up, if it takes calls only by name. */
    private readonly lookedUp: readonly Signature[],
  ) {
    this.start = kind === 'resource' ? 2 : 1;
  }

  /** Undefined where the calls that the test may see do not agree. */
  private partAt(position: number): Layout[number] | undefined {
    return [this.signatures, this.lookedUp]
      .map((signatures) => unique(signatures.flatMap(({ layout }) => layout[position - this.start] ?? [])))
      .find(({ length }) => length === 1)?.[0];
  }

  of({ unclear, lists, picks, expectations }: RecordedCalls): Outcome[] {
    return [
      ...unclear,
      ...unique(lists).map((list) => this.ofList(list)),
      ...picks.map((pick) => this.ofPick(pick)),
      ...expectations.map((expectation) => this.ofExpectation(expectation)),
    ];
  }

  private ofPick(pick: Access): Outcome {
    const position = Number(keyOf(pick));
    const part = this.partAt(position);
    if (position < this.start || part === 'metadata') return [];
    const index = (pick as ts.ElementAccessExpression).argumentExpression;
    if (part === 'handler') return [replace(index, String(this.start + 1))];
    return part && (isUntyped(pick) || ((part !== 'schema' || assertionOn(pick)) && isTypedBySdk(pick)))
      ? [replaceRange(pick, index.getStart(), pick.end, `${this.start}].${keyOfPart(this.kind, part)}`)]
      : pick;
  }

  private ofList(list: readonly Receiver[]): Outcome {
    const moved = list.slice(this.start);
    const read = moved.filter(isRead).map((node) => ({ node, part: this.partAt(list.indexOf(node)) }));
    const rest = list.filter(isRead).find(({ dotDotDotToken }) => dotDotDotToken);
    if (rest) return rest;
    if (read.length === 0 || read.some(({ part }) => part === 'metadata')) return [];
    const unclear = read.find(({ node, part }) => !part || node.initializer);
    const [first, last] = [moved[0]!, moved.at(-1)!];
    const { text } = first.getSourceFile();
    if (unclear || commentsWithin(first.parent).some((comment) => text.slice(first.pos, last.end).includes(comment)))
      return unclear?.node ?? first.parent;

    const fields = read.flatMap(({ node, part }) =>
      part === 'handler' ? [] : { node, key: keyOfPart(this.kind, part!), name: node.name.getText() },
    );
    const typeOf = (node: ts.Node): string => (node as ts.ParameterDeclaration).type?.getText() ?? 'unknown';
    const hasTypes = moved.some((node) => ts.isParameter(node) && node.type);
    const pattern = `{ ${fields.map(({ key, name }) => (key === name ? key : `${key}: ${name}`)).join(', ')} }`;
    const type = `{ ${fields.map(({ key, node }) => `${key}: ${typeOf(node)}`).join('; ')} }`;
    const unused = ts.isParameter(first) ? freeName(first.getSourceFile(), '_config') : '';
    const config = fields.length > 0 ? pattern + (hasTypes ? `: ${type}` : '') : unused + (hasTypes ? ': unknown' : '');
    const handler = read.find(({ part }) => part === 'handler')?.node.getText();
    const isHole = ts.isOmittedExpression(first);
    return [
      replaceRange(
        first,
        isHole ? first.pos : first.getStart(),
        last.end,
        `${isHole ? ' ' : ''}${config}${handler ? `, ${handler}` : ''}`,
      ),
    ];
  }

  private ofExpectation({ call, expected, isPrefix, sliceEnd }: Expectation): Outcome {
    const count = expected.length - this.start;
    if (count <= 0) return isPrefix || sliceEnd ? [] : call;
    const named = this.signatures.filter(({ name }) => name !== undefined && name === literalText(expected[0]));
    const layouts = layoutsOf(named.length > 0 ? named : this.signatures);
    // Only the handler may be left out, as a part of the configuration cannot be.
    const fitting = layouts.filter(
      ({ length }) => length === count || ((isPrefix || sliceEnd) && length === count + 1),
    );
    const [layout] = fitting;
    if (!layout || fitting.length > 1 || (sliceEnd && sliceEnd.getText() !== String(expected.length))) return call;
    const parts = layout.slice(0, -1).map((part, index) => [part as Part, expected[this.start + index]!] as const);
    const end = this.start + (layout.length === count ? 2 : 1);
    return [
      ...configuration(expected.at(-1)!, this.kind, new Map(parts)),
      ...(sliceEnd ? [replace(sliceEnd, String(end))] : []),
    ];
  }
}

/** A test that calls its own fake, as the code did. */
function ofOwnCall(program: Program, node: ts.Node, kind: Kind, doubles: readonly ts.Node[]): Edit[] | undefined {
  const { call, access } = methodCall(node)!;
  const isOfFake = doubles.some((double) => squeezed(double) === squeezed(access));
  const parts = isOfFake ? overloadArgumentsOf(program.flow, kind, call) : undefined;
  const schema = parts?.get('schema');
  // No adapter would be put around a schema here.
  if (!parts || (schema && !isEmptyLiteral(schema))) return undefined;
  return [renameKey(access, NEW_NAME[kind]), ...configuration(call.arguments.at(-1)!, kind, parts)];
}

/** The other mentions of the method: types follow the double, and a call or a pattern cannot. */
function ofMention(program: Program, node: ts.Node, kind: Kind, doubles: readonly ts.Node[]): Outcome {
  const isMock = (type: ts.Node | undefined): boolean =>
    /^(any$|[\w.]*(Mock|SinonStub|SinonSpy)$|ReturnType<)/.test(type?.getText() ?? '');
  if (ts.isLiteralTypeNode(node))
    return literalText(node.literal) === kind && ts.isIndexedAccessTypeNode(node.parent) ? node : [];
  if (keyOf(node) !== kind) return [];
  if (ts.isQualifiedName(node)) return [renameKey(node, NEW_NAME[kind])];
  if (ts.isPropertySignature(node) && isMock(node.type)) return [renameKey(node, NEW_NAME[kind])];
  if (ts.isMethodSignature(node) || (ts.isPropertySignature(node) && node.type && ts.isFunctionTypeNode(node.type)))
    return node;
  const call = isAccess(node) && invocationOf(node);
  if (call)
    return registrationsOf(program).some((found) => found.call === call)
      ? []
      : (ofOwnCall(program, call, kind, doubles) ?? node);
  if (isAccess(node)) return doubles.some((double) => squeezed(double) === squeezed(node)) ? node : [];
  return ts.isBindingElement(node) && /\.mock\b|toHaveBeenCalled/.test(usesOf(node)) ? node : [];
}

const usesOf = ({ name }: ts.BindingElement): string =>
  (bindingOf(name)?.references ?? []).map((use) => ts.findAncestor(use, ts.isStatement)!.getText()).join('\n');

/** A fake that has both methods, the old one only so that nothing throws, and is asked only for single calls of the new. */
function needsNoChange(doubles: readonly ts.Node[], registerDoubles: readonly ts.Node[]): boolean {
  const isBareMock = (node: ts.Node): boolean =>
    ts.isPropertyAssignment(node) &&
    /^\w+\.fn\(\)(\.mockReturnThis\(\))?$/.test(node.initializer.getText()) &&
    registerDoubles.some(({ parent }) => parent === node.parent);
  if (!doubles.every(isBareMock)) return false;
  const { dependsOnOtherCalls, unclear } = new RecordedCalls(registerDoubles);
  return !dependsOnOtherCalls && unclear.length === 0;
}

/** A fake whose two methods are one function, which takes only the name and the last argument, and is asked nothing. */
function treatsBothAlike(doubles: readonly ts.Node[], registerDoubles: readonly ts.Node[]): boolean {
  const codeOf = (node: ts.Node): string | undefined =>
    ts.isPropertyAssignment(node)
      ? squeezed(node.initializer)
      : ts.isMethodDeclaration(node)
        ? squeezed(node).replace(keyOf(node)!, '')
        : undefined;
  const hasSameCode = (node: ts.Node): boolean =>
    codeOf(node) !== undefined &&
    registerDoubles.some((other) => other.parent === node.parent && codeOf(other) === codeOf(node));
  if (doubles.length !== registerDoubles.length || !doubles.every(hasSameCode)) return false;
  const { lists, picks, unclear, expectations } = new RecordedCalls(doubles);
  return (
    unclear.length + expectations.length === 0 &&
    lists.every((list) => !list.slice(1).some(isRead)) &&
    picks.every((pick) => keyOf(pick) === '0')
  );
}

function migrate(program: Program, suite: Suite, kind: Kind): Observation[] {
  const { doubles, sources } = suite;
  const seen = registrationsOf(program).filter((found) => found.kind === kind && suite.runs(found.call));
  const variadic = seen.filter(({ isVariadic }) => isVariadic);
  const parts = variadic.map(({ call }) => overloadArgumentsOf(program.flow, kind, call));
  const registerDoubles = sources.flatMap((source) => doublesOf(program, source, NEW_NAME[kind]));
  if (parts.length === 0 || registerDoubles.some((node) => isForwardingMethod(node, kind))) return [];
  if (needsNoChange(doubles, registerDoubles) || treatsBothAlike(doubles, registerDoubles)) return [];
  const report = (message: Message): Observation[] => [manual(doubles[0]!, message)];
  // A fake with no `registerTool` cannot have met a call of it. A real server that is spied on can.
  const isReplaced = doubles.some((node) => spiedNameOf(node) || isWritten(node));
  const mayGetBothCalls = parts.length < seen.length && isReplaced;
  if (mayGetBothCalls || registerDoubles.length > 0) return report(MESSAGES['both-methods'](kind));

  const signatures = variadic.map(({ call }, index): Signature => ({
    name: call.arguments[0] && literalText(soleDefinitionOf(program, call.arguments[0])),
    layout: [...(parts[index]?.keys() ?? []), 'handler'],
  }));
  const recorded = new RecordedCalls(doubles);
  const mentioned = new Set(sources.flatMap(nodesOf).map(literalText));
  const lookedUp = signatures.filter(({ name }) => recorded.picksByOrder || !name || mentioned.has(name));
  const known = new Set(doubles);
  const renames: Outcome[] = [
    ...doubles.map((node) => [
      spiedNameOf(node) ? replaceString(spiedNameOf(node)!, NEW_NAME[kind]) : renameKey(node, NEW_NAME[kind]),
    ]),
    ...sources.flatMap(nodesOf).flatMap((node) => (known.has(node) ? [] : [ofMention(program, node, kind, doubles)])),
  ];
  // A resource with metadata has the same arguments as before.
  const outcomes = signatures.every(({ layout: [part] }) => part === 'metadata')
    ? renames
    : [...renames, ...new ArgumentMapping(kind, signatures, lookedUp).of(recorded)];
  const unclear = outcomes.find((outcome): outcome is ts.Node => !isEdits(outcome));
  const fix = !unclear ? outcomes.filter(isEdits).flat() : isReplaced ? undefined : forwardingMethods(doubles, kind);
  if (!fix) return report(MESSAGES['unclear-double'](kind, unclear!));
  return [fixed(doubles[0]!, MESSAGES['variadic-double'](kind), fix)];
}

export const variadicDoubles = (program: Program): Observation[] =>
  unique(registrationsOf(program).flatMap(({ kind, isVariadic }) => (isVariadic ? kind : []))).flatMap((kind) =>
    suitesOf(program, kind).flatMap((suite) => migrate(program, suite, kind)),
  );
