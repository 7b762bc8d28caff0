// v1's flat handler context became `mcpReq` and `http`.
import type { Value } from '../../src/analysis/flow/cells.js';
import { unique } from '../../src/engine/collections.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { requestImport } from '../../src/engine/syntax/imports.js';
import {
  excerpt,
  fileOf,
  inTypeScript,
  isAccess,
  isWritten,
  keyOf,
  type Access,
} from '../../src/engine/syntax/nodes.js';
import { insertAt, replace, wrap } from '../../src/engine/syntax/rewrite.js';
import { fixed, type Fix, type Observation } from '../../src/engine/transform.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { headerReadsOf } from '../../src/mcp/sdk/context-headers.js';
import { CONTEXT_KEYS } from '../../src/mcp/sdk/context-keys.js';
import { contextLimitsOf } from '../../src/mcp/sdk/context-limits.js';
import { copiedContextOf, literalOf } from '../../src/mcp/sdk/context-reads.js';
import { typeOfFakeParameter, untypedParametersOf } from '../../src/mcp/sdk/context-unsupported.js';
import { V1 } from '../../src/mcp/sdk/routes.js';
import type { Migration } from '../../src/mcp/settings.js';
import { addEmptyRequest, annotate, getHeader, regroup, regroupAccess } from './context-edits.js';
import { callHelper, keptFlat } from './context-flat.js';
import { MESSAGES } from './context-messages.js';
import { contextType, picksOf, regroupedTypes } from './context-types.js';

/** A fake that only meets a type with no `mcpReq` would not compile with one. */
function needsRequestGroup(program: Program, fake: Value): boolean {
  const { uses } = contextLimitsOf(program);
  const reads = uses.reads.filter(({ receiver }) => program.flow.lineageOf(receiver).includes(fake));
  const hasNarrowTypes = uses.ownTypes.length > 0 || picksOf(program).length > 0;
  return reads.length === 0 || !hasNarrowTypes || reads.some(({ key }) => CONTEXT_KEYS.get(key)!.group === 'mcpReq');
}

function regroupFake(program: Program, value: Value): Observation[] {
  const fake = literalOf(value)!;
  // With all that v1 required, it may have passed the compiler. v2 requires more.
  const isComplete = ['signal', 'requestId', 'sendRequest', 'sendNotification'].every((key) => value.declared.has(key));
  const type = isComplete && inTypeScript(fake) && !ts.isAssertionExpression(fake.parent) && contextType(program, fake);
  const fix: Fix = type ? [type, insertAt(fake, fake.end, ` as unknown as ${type.local}`)] : [];
  const annotations = untypedParametersOf(fake).flatMap((parameter) => {
    const name = typeOfFakeParameter(parameter)!;
    const imported = name === 'unknown' ? [] : [requestImport(fake, `${V1}/types.js`, name, true)];
    fix.push(...imported);
    return annotate(parameter, imported[0]?.local ?? name);
  });
  const edits = [...(needsRequestGroup(program, value) ? addEmptyRequest(fake) : []), ...regroup(fake, annotations)];
  return edits.length > 0 ? [fixed(fake, MESSAGES.fake(), [...edits, ...fix])] : [];
}

const headerReadsIn = ({ elements }: ts.ObjectBindingPattern): Access[] =>
  elements.flatMap((element) => (keyOf(element) === 'requestInfo' && headerReadsOf(element)) || []);

function regrouped(project: Project, program: Program, applies: (node: ts.Node) => boolean): Observation[] {
  const { uses, copies, boundaries, signalArguments } = contextLimitsOf(program);
  const wasV1 = (node: ts.Node): boolean => applies(node) && program.graph.usesV1(fileOf(node));
  // On a server that is on v2 already, a read of a v1 member is one that an earlier migration missed.
  const wasMissed = ({ node, key, receiver }: (typeof uses.reads)[0]): boolean =>
    applies(node) &&
    uses.isCertain(receiver, key) &&
    !program.flow.lineageOf(receiver).some((value) => value.declared.has(key) && !program.inTest(value.node!)) &&
    program.withRole(receiver, 'context').length > 0 &&
    !isWritten(node);
  const moved = uses.reads.filter((read) => wasV1(read.node) || wasMissed(read)).map(({ node }) => node);
  const patterns = unique(moved.filter(ts.isBindingElement).map(({ parent }) => parent as ts.ObjectBindingPattern));
  const member = (node: ts.Node, fix: Fix): Observation => fixed(node, MESSAGES.member(excerpt(node)), fix);
  return [
    ...moved.filter(isAccess).map((access) => member(access, regroupAccess(project, access))),
    ...moved
      .filter(ts.isQualifiedName)
      .map((name) => member(name, [replace(name.right, `mcpReq.${CONTEXT_KEYS.get(name.right.text)!.key}`)])),
    ...patterns.map((pattern) => member(pattern, [...regroup(pattern), ...headerReadsIn(pattern).flatMap(getHeader)])),
    ...copies.filter(applies).map((copy) => fixed(copy, MESSAGES.copy(), regroup(copy, [], copiedContextOf(copy)))),
    ...uses.fakes.filter(({ node }) => wasV1(node!)).flatMap((fake) => regroupFake(program, fake)),
    ...boundaries
      .filter(applies)
      .map((node) =>
        signalArguments.includes(node)
          ? fixed(node, MESSAGES['signal-only'](excerpt(node)), wrap(node, '{ signal: ', '.mcpReq.signal }'))
          : fixed(node, MESSAGES.boundary(excerpt(node)), callHelper(project, node, 'flatContext')),
      ),
    ...regroupedTypes(program, applies),
  ];
}

export const context: Migration = {
  id: 'context',
  after: ['tasks'],
  role: 'needed',
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    const { flatFiles, flatRegion } = contextLimitsOf(program);
    const isFlat = (node: ts.Node): boolean => flatFiles.has(fileOf(node)) || flatRegion.has(node);
    return [...regrouped(project, program, (node) => !isFlat(node)), ...keptFlat(project, program, isFlat)];
  },
};
