// The middleware that carries a call's earlier answers, where its server is served.
import { freeName } from '../../../src/engine/syntax/scopes.js';
import { fixed, review, type Observation } from '../../../src/engine/transform.js';
import { headersArgumentAt } from '../../../src/mcp/credentials.js';
import { requestHelper } from '../../../src/mcp/helper-imports.js';
import type { Program } from '../../../src/mcp/program.js';
import { helperCallsFor } from '../../../src/mcp/serving.js';
import type { ServerPlan } from '../../../src/mcp/server-plan.js';
import { addWrapper } from '../../../src/mcp/serving-site.js';
import { MESSAGES } from '../questions-messages.js';

export function carryAnswers(program: Program, plan: ServerPlan): Observation[] {
  const { call, isHttp } = plan.entry;
  if (helperCallsFor(program, plan.entry, 'carryAnswers').length > 0) return [];
  const helper = requestHelper(program.project, call, 'carryAnswers');
  const carried = fixed(call, MESSAGES.carried(), []);
  if (!isHttp) return [{ ...carried, ...addWrapper(program, plan, helper) }];

  const caller = requestHelper(program.project, call, 'callerOf');
  const [headers, http] = [headersArgumentAt(program, call), freeName(call.getSourceFile(), 'http')];
  const identify = headers ? `(${http}) => ${caller.local}(${http}${headers})` : caller.local;
  const addition = addWrapper(program, plan, helper, `, ${identify}`);
  return [{ ...carried, ...addition, fix: [...addition.fix, caller] }, review(call, MESSAGES['state-key'](), [])];
}
