// Routes, as Express, Hono, Fastify and their kin register them: `app.post(path, ...middleware, handler)`.
import { constantTextOf } from '../../../src/analysis/sources.js';
import { memoize } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { methodCall } from '../../../src/engine/syntax/nodes.js';
import type { Program } from '../../../src/mcp/program.js';

export interface Route {
  call: ts.CallExpression;
  access: ts.Node;
  app: ts.Expression;
  /** `use` for middleware. */
  method: string;
  /** Undefined when there is none, or it is computed. */
  path: string | undefined;
  /** The functions of the project that the last argument can be. */
  handlers: ts.FunctionLikeDeclaration[];
}

const METHODS = new Set(['all', 'delete', 'get', 'options', 'post', 'use']);

export const routesOf = memoize((program: Program): Route[] =>
  program.invocations.flatMap((node) => {
    const found = methodCall(node);
    const last = found?.call.arguments.at(-1);
    if (!found || !last || !METHODS.has(found.name) || program.inTest(node)) return [];
    const { call, access, receiver, name } = found;
    const isForeign = program.flow.valuesOf(access).every(({ kind }) => kind === 'opaque' || kind === 'external');
    const handlers = program.flow.functionsOf(last);
    return isForeign && (name === 'use' || handlers.length > 0 || call.arguments.length > 1)
      ? [{ call, access, app: receiver, method: name, path: constantTextOf(program, call.arguments[0]), handlers }]
      : [];
  }),
);

/** The two methods that exist only for a session: one opens its stream, and the other ends it. */
export const isSessionMethod = (method: string | undefined): boolean => /^(get|delete)$/i.test(method ?? '');
