// What an HTTP endpoint asks of its callers.
import { ingredientsOf, operandsOf } from '../../src/analysis/ingredients.js';
import { unique } from '../../src/engine/collections.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { isEquality, ownerOf } from '../../src/engine/syntax/nodes.js';
import { nodesOfAll } from '../../src/engine/syntax/parse.js';
import { conditionsAround, variableOf } from '../../src/mcp/entry-points/switches.js';
import type { Program } from '../../src/mcp/program.js';
import { CREDENTIAL } from './start-up.js';

/** A place that answers 401. */
export interface Guard {
  at: ts.Node;
  /** The environment variables that its bearer token is compared with. Empty if the test cannot choose the token. */
  variables: string[];
}

const AUTH_MIDDLEWARE = /^(requireBearerAuth|bearerAuth|withMcpAuth|basicAuth|expressjwt|jwt)$/;

/** A 401 that is compared or listed is another service's. */
function refusesCaller(node: ts.Node): boolean {
  if (ts.isCallExpression(node)) return AUTH_MIDDLEWARE.test(node.expression.getText());
  if (!ts.isNumericLiteral(node) || node.text !== '401') return false;
  return !isEquality(node.parent) && !ts.isCaseClause(node.parent) && !ts.isArrayLiteralExpression(node.parent);
}

export const guardsOf = (program: Program, sources: readonly ts.SourceFile[]): Guard[] =>
  nodesOfAll(sources)
    .filter(refusesCaller)
    .map((at) => {
      const conditions = conditionsAround(at);
      const isPlainBearer =
        /\bBearer\b/.test(ownerOf(at).getText()) && !conditions.some((test) => /\bawait\b/.test(test.getText()));
      const parts = isPlainBearer ? ingredientsOf(program, conditions, operandsOf) : [];
      const variables = unique(parts.flatMap((part) => variableOf(part) ?? []));
      return { at, variables: variables.filter((name) => CREDENTIAL.test(name)) };
    });
