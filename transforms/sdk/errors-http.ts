// A client's `StreamableHTTPError` became `SdkHttpError`, whose `code` is a string and whose `status` is the number.
import { guardedBy, isInstanceOf } from '../../src/analysis/guards.js';
import type { Program } from '../../src/mcp/program.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { comparedWith, descendants, fileOf, isAccess, keyOf } from '../../src/engine/syntax/nodes.js';
import { renameKey } from '../../src/engine/syntax/rewrite.js';
import { fixed, manual, type Observation } from '../../src/engine/transform.js';
import { MESSAGES } from './errors-messages.js';

function byClass(program: Program): Observation[] {
  const isHttpError = (node: ts.Node): boolean => program.v1NameOf(node) === 'StreamableHTTPError';
  const built = program.invocations.filter(({ expression }) => isHttpError(expression));
  return [
    ...built.map((call) => manual(call, MESSAGES['http-error-constructed']())),
    ...program.nodes
      .filter(isInstanceOf)
      .filter(({ right }) => isHttpError(right))
      .flatMap((guard) => {
        if (guardedBy(guard).length === 0) return [manual(guard, MESSAGES['unclear-status']())];
        const reads = guardedBy(guard)
          .flatMap((part) => descendants(part))
          .filter(
            (node) => isAccess(node) && keyOf(node) === 'code' && node.expression.getText() === guard.left.getText(),
          );
        return reads.map((read) => fixed(read, MESSAGES['http-error'](), [renameKey(read, 'status')]));
      }),
  ];
}

/** `error.code === 401` with no class to say which error it is, in a program that has such a transport. */
function byStatus(program: Program): Observation[] {
  const files = new Set(
    program.invocations
      .filter((call) => program.v1NameOf(call.expression) === 'StreamableHTTPClientTransport' && !program.inTest(call))
      .flatMap((call) => program.graph.groupOf(fileOf(call))),
  );
  const classified = new Set(
    program.nodes
      .filter(isInstanceOf)
      .filter((guard) => files.has(fileOf(guard)) && guard.right.getText() !== 'Error')
      .flatMap(guardedBy)
      .flatMap((part) => descendants(part)),
  );
  return program.nodes
    .filter(ts.isNumericLiteral)
    .filter((status) => /^[45]\d\d$/.test(status.text) && files.has(fileOf(status)) && !classified.has(status))
    .filter((status) => keyOf(comparedWith(status) ?? status) === 'code')
    .map((status) => manual(status, MESSAGES['unclear-status']()));
}

export const httpErrors = (program: Program): Observation[] => [...byClass(program), ...byStatus(program)];
