// A low-level handler is keyed by its method's name, where v1 took a schema.
import { ts } from 'ts-morph';
import { requestHelper } from '../../src/analysis/helper-imports.js';
import { programOf, type Program } from '../../src/analysis/program.js';
import { methodHandlersOf, type MethodHandler } from '../../src/analysis/sdk/registrations.js';
import { isV1 } from '../../src/analysis/sdk/routes.js';
import { returnsTypedResult } from '../../src/analysis/sdk/typed-results.js';
import type { Project } from '../../src/engine/project.js';
import { excerpt, inTypeScript } from '../../src/engine/syntax/nodes.js';
import { removeTypeArguments, replace, wrap } from '../../src/engine/syntax/rewrite.js';
import { quoted, styleAt } from '../../src/engine/syntax/style.js';
import { fixed, type Fix, type Observation } from '../../src/engine/transform.js';
import { hold } from '../hold.js';
import type { Migration } from '../settings.js';

function specMethod(project: Project, program: Program, { call, key, name }: MethodHandler, method: string): Observation {
  const handler = call.arguments[1]!;
  const fix: Fix = [replace(key, quoted(styleAt(key), method)), ...removeTypeArguments(call)];
  if (name === 'setRequestHandler' && inTypeScript(call) && !returnsTypedResult(program, handler, method)) {
    const helper = requestHelper(project, call, 'looselyTyped');
    fix.push(helper, ...wrap(handler, `${helper.local}(`, ')'));
  }
  return fixed(key, 'method-name', `${excerpt(key)} becomes the method's name, \`${method}\`.`, fix);
}

/** v2 hands such a handler the params alone. The helper gives it the whole message, parsed by its own schema. */
function customMethod(project: Project, { call, key }: MethodHandler, method: string): Observation {
  const helper = requestHelper(project, call, 'customMethod');
  const fix = [helper, ...removeTypeArguments(call), ...wrap(key, `...${helper.local}(${quoted(styleAt(key), method)}, `, ')', call.arguments[1])];
  return fixed(key, 'custom-method', `\`${method}\` is registered by name, and its handler still gets the whole message.`, fix);
}

export const requestHandlers: Migration = {
  id: 'request-handlers',
  role: 'needed',
  run(project) {
    const program = programOf(project);
    return methodHandlersOf(program).flatMap((found) => {
      const { call, key, method, customSchema, owners } = found;
      const values = program.flow.valuesOf(key);
      const isMigrated = ts.isSpreadElement(key) ? program.sdkNameOf((key.expression as ts.CallExpression).expression ?? key) === 'customMethod' : values.length > 0 && values.every(({ kind }) => kind === 'string');
      if (isMigrated || (method === undefined && !owners.some(({ module }) => isV1(module)))) return [];
      if (method !== undefined && call.arguments.length === 2) return customSchema ? customMethod(project, found, method) : specMethod(project, program, found, method);
      return hold(project, key, 'unknown-method', `The code does not tell which method ${excerpt(key)} stands for, or SDK v2 has dropped it. Register each method in a call of its own, with a schema that names it.`);
    });
  },
};
