// The defaults of a client and of its transports that SDK v2 changed.
import type { Edit } from '../../src/engine/edits.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import {
  descendants,
  fileOf,
  keyOf,
  memberNamed,
  ownerOf,
  squeezed,
  valueUnder,
  type Invocation,
} from '../../src/engine/syntax/nodes.js';
import { nodesOf } from '../../src/engine/syntax/parse.js';
import { addOption, replace } from '../../src/engine/syntax/rewrite.js';
import { quoted, styleAt } from '../../src/engine/syntax/style.js';
import { fixed, manual, type Observation } from '../../src/engine/transform.js';
import { writtenValueOf } from '../../src/mcp/constants.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import type { Program } from '../../src/mcp/program.js';
import { constructionsOf } from '../../src/mcp/serving.js';
import { MESSAGES } from './client-messages.js';
import { clientCallsOf, clientTransportsOf, fakesOf, callsOnlyOwnServer, mocksClient } from './facts/clients.js';
import { RecordedCalls } from './facts/recorded-calls.js';
import { testsOf } from './facts/doubles.js';
import { matcherOn } from './facts/test-value-uses.js';

const VALIDATOR = 'jsonSchemaValidator';

/** Each `new Client`, and each `super` of a subclass. */
const clientConstructionsOf = (program: Program): Invocation[] => [
  ...program.invocations.filter((call) => ts.isNewExpression(call) && program.v1NameOf(call.expression) === 'Client'),
  ...program.nodes
    .filter(ts.isExpressionWithTypeArguments)
    .filter(({ expression, parent }) => program.v1NameOf(expression) === 'Client' && ts.isClassLike(parent.parent))
    .flatMap(({ parent }) => constructionsOf(program, program.flow.madeBy(parent.parent, 'instance'))),
];

const declaresOldDialect = (program: Program): boolean =>
  program.nodes.some(
    (node) => ts.isStringLiteralLike(node) && /json-schema\.org\/(draft-0[0-5]|schema)/.test(node.text),
  );

/** A filter for the edits of an expectation, which several calls may lead to. */
function onlyOnce(): (edit: Edit) => boolean {
  const seen = new Set<string>();
  return ({ file, start, text }) => seen.size < seen.add(`${file}:${start}:${text}`).size;
}

/** A test that compares the options of a mocked client expects the validator among them. */
function expectedOptions(program: Program, made: Invocation): Edit[] {
  return testsOf(program)
    .filter((test) => program.graph.reach(test.fileName).has(fileOf(made)) && mocksClient(program, test))
    .flatMap(nodesOf)
    .filter((node) => ts.isIdentifier(node) && program.v1NameOf(node) === 'Client')
    .flatMap((node) => {
      const matcher = matcherOn(node) ?? matcherOn(node.parent);
      const position = /nth/i.test(matcher?.name ?? '') ? 2 : 1;
      const options = matcher?.call.arguments[position];
      return matcher?.name.endsWith('With') && (!options || ts.isObjectLiteralExpression(options))
        ? addOption(matcher.call, position, `${VALIDATOR}: expect.anything()`)
        : [];
    });
}

/** SDK v1 read each output schema as draft-07. SDK v2 goes by `$schema`, and refuses to call a tool with an older one. */
export function dialects(program: Program): Observation[] {
  const isUsedFor = (made: ts.Node, name: string): boolean =>
    clientCallsOf(program, name).some(
      ({ call }) => program.inGroupOf(made, call) && (program.inTest(made) || !program.inTest(call)),
    );
  const isNew = onlyOnce();
  return clientConstructionsOf(program)
    .filter((made) => isUsedFor(made, 'callTool') && isUsedFor(made, 'listTools'))
    .filter((made) => !callsOnlyOwnServer(program, made) || declaresOldDialect(program))
    .flatMap((made): Observation[] => {
      const options = made.arguments?.[1];
      if (made.arguments?.some(ts.isSpreadElement)) return [manual(made, MESSAGES['unclear-dialects']())];
      const helper = requestHelper(program.project, made, 'draft7Validator');
      if (!options || !program.flow.lineageOf(options).some(({ declared }) => declared.has(VALIDATOR))) {
        const expected = expectedOptions(program, made).filter(isNew);
        const added = addOption(made, 1, `${VALIDATOR}: ${helper.local}()`);
        return [fixed(made, MESSAGES.dialects(), [helper, ...added, ...expected])];
      }
      const member = valueUnder(writtenValueOf(options), VALIDATOR);
      if (!member) return [manual(made, MESSAGES['unclear-dialects']())];
      const given = writtenValueOf(member);
      const kind = ts.isNewExpression(given) ? program.v1NameOf(given.expression) : undefined;
      const settings = (given as ts.NewExpression).arguments?.[0];
      if (kind === 'AjvJsonSchemaValidator' && !settings)
        return [fixed(made, MESSAGES.dialects(), [helper, replace(given, `${helper.local}()`)])];
      if (kind !== 'CfWorkerJsonSchemaValidator' || (settings && valueUnder(writtenValueOf(settings), 'draft')))
        return [];
      const draft = addOption(given as ts.NewExpression, 0, `draft: ${quoted(styleAt(given), '2020-12')}`);
      return [fixed(made, MESSAGES.dialects(), draft)];
    });
}

/** SDK v2 answers from its cache for as long as a result's `ttlMs` says. SDK v1 asked each time. */
export function cachedReads(program: Program): Observation[] {
  const isNew = onlyOnce();
  return clientCallsOf(program, 'readResource')
    .filter(({ call }) => !callsOnlyOwnServer(program, call) && !call.getText().includes('cacheMode'))
    .filter(({ access }) => program.flow.functionsOf(access).every((fn) => program.inTest(fn)))
    .map((found) => {
      const { call } = found;
      const option = `cacheMode: ${quoted(styleAt(call), 'bypass')}`;
      const expected = new RecordedCalls(fakesOf(program, found)).expectations
        .flatMap(({ call: matcher, expected: { length } }) =>
          ts.isCallExpression(matcher) ? addOption(matcher, matcher.arguments.length - length + 1, option) : [],
        )
        .filter(isNew);
      return call.arguments.some(ts.isSpreadElement)
        ? manual(call, MESSAGES['cached-read']({ isRewritten: false }))
        : fixed(call, MESSAGES['cached-read']({ isRewritten: true }), [...addOption(call, 1, option), ...expected]);
    });
}

/** The client's own refresh of a list has no way to fetch one page. */
export const refreshedLists = (program: Program): Observation[] =>
  clientConstructionsOf(program).flatMap((made) => {
    const options = made.arguments?.[1] && writtenValueOf(made.arguments[1]);
    const member = options && ts.isObjectLiteralExpression(options) && memberNamed(options, 'listChanged');
    return member && !callsOnlyOwnServer(program, made) && !/autoRefresh:false/.test(squeezed(member))
      ? manual(member, MESSAGES['refreshed-list']())
      : [];
  });

/** `close()` now clears what the server said of itself. */
export function readsAfterClose(program: Program): Observation[] {
  const closings = clientCallsOf(program, 'close');
  return clientCallsOf(program, 'getServerCapabilities', 'getServerVersion', 'getInstructions')
    .filter(({ call, receiver }) =>
      closings.some((closing) => {
        const block = ts.findAncestor(closing.call, ts.isStatement)!.parent;
        const isBefore = closing.call.end < call.pos && call.end <= block.end && fileOf(block) === fileOf(call);
        const isReopened = clientCallsOf(program, 'connect').some(
          (opening) =>
            fileOf(opening.call) === fileOf(call) && closing.call.end < opening.call.pos && opening.call.end < call.end,
        );
        return (
          isBefore &&
          !isReopened &&
          ownerOf(closing.call) === ownerOf(call) &&
          squeezed(closing.receiver) === squeezed(receiver)
        );
      }),
    )
    .map(({ access }) => manual(access, MESSAGES['read-after-close'](access)));
}

/** The headers of `requestInit` used to win over the transport's own. */
export const overriddenHeaders = (program: Program): Observation[] =>
  clientTransportsOf(program).flatMap(({ arguments: given = [] }) =>
    given
      .slice(1)
      .flatMap((options) => descendants(options))
      .flatMap((node) => descendants(writtenValueOf(node)))
      .filter(ts.isPropertyAssignment)
      .filter((member) => /^mcp-(session-id|protocol-version)$/i.test(keyOf(member) ?? ''))
      .slice(0, 1)
      .map((member) => manual(member, MESSAGES['overridden-header'](keyOf(member)!))),
  );
