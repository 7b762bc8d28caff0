// Code that rejects a request with no session unless it is `initialize`. It would reject every call of a new client.
import { derivationOf } from '../../../../src/analysis/derivation.js';
import { unique } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import { descendants, fileOf, methodCall } from '../../../../src/engine/syntax/nodes.js';
import { isUseOfBinding } from '../../../../src/engine/syntax/scopes.js';
import { callsLeadingTo } from '../../../../src/mcp/call-graph.js';
import { isInLogCall } from '../../../../src/mcp/logging.js';
import type { Program } from '../../../../src/mcp/program.js';
import { Region } from '../../../../src/mcp/region.js';
import type { Host } from '../../facts/endpoints.js';
import {
  Reachability,
  inSessionReachabilityOf,
  sessionlessReachabilityOf,
  type Known,
} from '../../facts/reachability.js';
import { headerReadBy, sessionSignsOf, type SessionSigns } from '../../facts/session-signs.js';
import { membershipTestsAt, type MembershipTest } from '../../host/facts/membership.js';
import { comesFromMember, methodTestsOf, regExpOf } from '../../host/facts/method-lists.js';
import { openingCodeOf } from './opening-code.js';
import { isRefusing, ownTestsOf } from './opening-tests.js';

/** The tests of a message's method, or of the tool or the resource that it names. */
function messageTestsOf(host: Host): MembershipTest[] {
  const { program, nodes } = host;
  const { files, handshakeTests } = sessionSignsOf(host);
  const isName = comesFromMember(program, /^(name|uri)$/);
  const ofNames = nodes
    .filter((node) => files.has(fileOf(node)))
    .flatMap(membershipTestsAt)
    .filter(({ subject, names }) => !ts.isTypeOfExpression(names) && isName(subject));
  return [...methodTestsOf(host), ...ofNames].filter(({ node }) => !handshakeTests.has(node));
}

/** Reachability for an `initialize` request. Unlike its base class, it also evaluates the tests for other methods. */
class HandshakeReachability extends Reachability {
  constructor(
    signs: SessionSigns,
    private readonly tests: readonly MembershipTest[],
  ) {
    super(signs, false, true);
  }

  /** Undefined where the names are not written out, or the test gives more than yes or no. */
  matches(node: ts.Node): boolean | undefined {
    const test = this.tests.find((candidate) => candidate.node === node);
    if (!test || ts.isElementAccessExpression(node) || /^(indexOf|get|safeParse)$/.test(methodCall(node)?.name ?? ''))
      return undefined;
    const names = derivationOf(this.signs.program, test.names).filter(ts.isLiteralExpression);
    const fits = (name: ts.LiteralExpression): boolean =>
      ts.isRegularExpressionLiteral(name)
        ? (regExpOf(name.text)?.test('initialize') ?? false)
        : name.text === 'initialize' || (test.isByPrefix === true && 'initialize'.includes(name.text));
    return names.length > 0 ? names.some(fits) : undefined;
  }

  protected override given(node: ts.Node): Known {
    const matches = this.matches(node);
    const isNegated = ts.isBinaryExpression(node) && node.operatorToken.getText().startsWith('!');
    return matches === undefined ? super.given(node) : { value: matches !== isNegated };
  }

  protected override isCutOff(node: ts.Node): boolean {
    return (ts.isCaseClause(node) && this.matches(node) === false) || super.isCutOff(node);
  }
}

/** What only a new client's requests have, apart from their method. */
const marksLaterRequest = (program: Program, node: ts.Node): boolean =>
  headerReadBy(program, node) === 'mcp-protocol-version' ||
  (ts.isIdentifier(node) && /^(is)?(CallTool|ReadResource|GetPrompt|List[A-Z]\w+)Request(Schema)?$/.test(node.text));

export function sessionDemandsOf(host: Host): ts.Node[] {
  const { program } = host;
  const [sessionless, inSession] = [sessionlessReachabilityOf(host), inSessionReachabilityOf(host)];
  const refusals = [...new Region(program, openingCodeOf(host).certain).nodes].filter(
    (node) =>
      isRefusing(host, node) &&
      inSession.isDead(node) &&
      !sessionless.isDead(node) &&
      !ts.findAncestor(node, ts.isCatchClause),
  );
  if (refusals.length === 0) return [];
  const tests = messageTestsOf(host);
  const handshake = new HandshakeReachability(sessionless.signs, tests);
  const isOpen = (node: ts.Node): boolean =>
    marksLaterRequest(program, node) || (tests.some((test) => test.node === node) && !handshake.valueOf(node));
  const hangsOnMessage = (refusal: ts.Node): boolean => {
    const conditions = [...callsLeadingTo(program, [refusal])].flatMap((step) => ownTestsOf(host, step));
    const sources = conditions
      .flatMap((test) => descendants(test).filter(isUseOfBinding))
      .flatMap((name) => derivationOf(program, name));
    return [...new Region(program, [...conditions, ...sources.filter(ts.isExpression)]).nodes].some(
      (node) => isOpen(node) && !isInLogCall(node),
    );
  };
  return unique(
    refusals
      .filter((refusal) => handshake.isDead(refusal) || hangsOnMessage(refusal))
      .map(
        (refusal) =>
          ts.findAncestor(refusal, ts.isIfStatement)?.expression ?? ts.findAncestor(refusal, ts.isStatement) ?? refusal,
      ),
  );
}
