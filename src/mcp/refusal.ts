// The wrapper that has some tools, prompts and resources return an error to 2026-07-28 clients.
import { literalText, squeezed } from '../engine/syntax/nodes.js';
import { replace, wrapInCall } from '../engine/syntax/rewrite.js';
import { quoted, styleAt } from '../engine/syntax/style.js';
import { dependentsLiteralOf } from './dependents-text.js';
import type { Dependents } from './dependents.js';
import { requestHelper } from './helper-imports.js';
import type { Program } from './program.js';
import type { ServerPlan } from './server-plan.js';
import { addWrapper, type Addition } from './serving-site.js';
import { helperCallsFor } from './serving.js';
import { removeWrapper } from './wrapper-removal.js';

/** A formatter may have changed the quotes and the commas. */
const wordsOf = (code: string): string => code.replace(/[\s'",]/g, '');

/**
 * Adds the wrapper, updates its list, or takes it off if the list is empty. Undefined if it is as it should be.
 * `reason` follows the tool's name in the error, and tells one feature's wrapper from another's.
 */
export function refuse(program: Program, plan: ServerPlan, refused: Dependents, reason: string): Addition | undefined {
  const { call } = plan.entry;
  const list = dependentsLiteralOf(refused, styleAt(call));
  const earlier = helperCallsFor(program, plan.entry, 'refuseNewClients').find(
    (wrapper) => literalText(wrapper.arguments[2]) === reason,
  );
  if (refused.size === 0) return earlier && { fix: removeWrapper(program, earlier) };
  const listed = earlier?.arguments[1];
  if (listed) return wordsOf(squeezed(listed)) === wordsOf(list) ? undefined : { fix: [replace(listed, list)] };
  const helper = requestHelper(program.project, call, 'refuseNewClients');
  const otherArguments = `, ${list}, ${quoted(styleAt(call), reason)}`;
  // That wrapper asks for roots before it passes a request on, so the refusal has to see the request first.
  const [asking] = helperCallsFor(program, plan.entry, 'withKeptRoots');
  return asking
    ? { fix: [helper, ...wrapInCall(asking.arguments[0]!, helper.local, otherArguments)] }
    : addWrapper(program, plan, helper, otherArguments);
}
