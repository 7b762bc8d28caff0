// An error that asks the user to open a URL becomes a question for 2026-07-28 clients.
import { memoize } from '../../src/engine/collections.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { isArgument, valueUnder } from '../../src/engine/syntax/nodes.js';
import { wrapInCall } from '../../src/engine/syntax/rewrite.js';
import { fixed, type Observation } from '../../src/engine/transform.js';
import { classesMadeBy } from '../../src/mcp/call-graph.js';
import { covers, dependentsOf } from '../../src/mcp/dependents.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import type { Program } from '../../src/mcp/program.js';
import type { ServerPlan } from '../../src/mcp/server-plan.js';
import { addWrapper } from '../../src/mcp/serving-site.js';
import { helperCallsFor } from '../../src/mcp/serving.js';
import { unservedCausesNear } from './facts/problems.js';
import { MESSAGES } from './questions-messages.js';

function makesUrlError(program: Program, made: ts.NewExpression): boolean {
  const bases = classesMadeBy(program, made).flatMap(({ heritageClauses = [] }) =>
    heritageClauses.flatMap(({ types }) => types.map(({ expression }) => expression)),
  );
  if ([made.expression, ...bases].some((name) => program.sdkNameOf(name) === 'UrlElicitationRequiredError'))
    return true;
  const [code, , data] = made.arguments ?? [];
  return (
    program.sdkNameOf(made.expression) === 'ProtocolError' &&
    /(\.UrlElicitationRequired|^-32042)$/.test(code?.getText() ?? '') &&
    valueUnder(data, 'elicitations') !== undefined
  );
}

export const urlErrorsOf = memoize((program: Program): ts.NewExpression[] =>
  program.invocations
    .filter(ts.isNewExpression)
    .filter((made) => !program.inTest(made) && makesUrlError(program, made)),
);

export const isConverted = (program: Program, error: ts.Node): boolean =>
  isArgument(error) && program.callsOfFunction('asUrlQuestion').includes(error.parent as ts.CallExpression);

export function convertUrlErrors(program: Program, plans: readonly ServerPlan[]): Observation[] {
  const unserved = dependentsOf(program, unservedCausesNear(program, plans[0]!.entry.call));
  const errors = urlErrorsOf(program).filter(
    (error) =>
      program.inGroupOf(plans[0]!.entry.call, error) &&
      (unserved.size === 0 || !covers(unserved, dependentsOf(program, [error]))),
  );
  const marks = errors
    .filter((error) => !isConverted(program, error))
    .map((error) => {
      const helper = requestHelper(program.project, error, 'asUrlQuestion');
      return fixed(error, MESSAGES['url-question'](), [helper, ...wrapInCall(error, helper.local)]);
    });
  const wrappers = plans
    .filter(({ entry }) => errors.length > 0 && helperCallsFor(program, entry, 'askForUrls').length === 0)
    .map((plan) => ({
      ...fixed(plan.entry.call, MESSAGES['url-question'](), []),
      ...addWrapper(program, plan, requestHelper(program.project, plan.entry.call, 'askForUrls')),
    }));
  return [...marks, ...wrappers];
}
