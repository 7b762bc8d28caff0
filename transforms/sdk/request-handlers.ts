// A low-level handler is keyed by its method's name, where v1 took a schema.
import { requestHelper } from '../../src/mcp/helper-imports.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { methodHandlersOf, type MethodHandler } from '../../src/mcp/sdk/registrations.js';
import { hasRole } from '../../src/mcp/sdk/roles.js';
import { METHOD_OF_SCHEMA, isV1 } from '../../src/mcp/sdk/routes.js';
import { handlesTasks } from './facts/tasks.js';
import { defineMessages } from '../../src/engine/messages.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { excerpt, keyOf, unwrap } from '../../src/engine/syntax/nodes.js';
import { insertAt, removeTypeArguments, replace, wrap } from '../../src/engine/syntax/rewrite.js';
import { bindingOf } from '../../src/engine/syntax/scopes.js';
import { indentOf, quoted, startsLine, styleAt } from '../../src/engine/syntax/style.js';
import { fixed, type Fix, type Observation } from '../../src/engine/transform.js';
import { writtenValueOf } from '../../src/mcp/constants.js';
import { hold } from '../../src/mcp/hold.js';
import type { Migration } from '../../src/mcp/settings.js';

const MESSAGES = defineMessages({
  'method-name': (schema: string, method: string) =>
    `SDK v2 takes the method's name, \`${method}\`, instead of ${schema}.`,
  'custom-method': (method: string) =>
    `\`${method}\` is now registered by name, and its handler still gets the whole message.`,
  'method-of-schema': (schema: string) =>
    `SDK v2 takes a method's name, so the code now reads each name from ${schema}.`,
  'unknown-method': (schema: string) =>
    `SDK v2 takes a method's name instead of a schema. \`mcp-migrate\` cannot tell which method ${schema} means, or SDK v2 has dropped it. Register each method in its own call, with that method's schema.`,
});

/** Older releases of SDK v1 served completions without the capability. v2 refuses to register the handler. */
function missingCapability(program: Program, { call, receiver }: MethodHandler): Fix {
  if (
    program.nodes.some(
      (node) => ts.isObjectLiteralElement(node) && keyOf(node) === 'completions' && !program.inTest(node),
    )
  )
    return [];
  const declaration = `${receiver.getText()}.registerCapabilities({ completions: {} })`;
  return ts.isBlock(call.parent.parent) || ts.isSourceFile(call.parent.parent)
    ? [
        insertAt(
          call,
          call.getStart(),
          `${declaration}${startsLine(call) ? styleAt(call).semicolon : ';'}\n${indentOf(call)}`,
        ),
      ]
    : wrap(call, `(${declaration}, `, ')');
}

function specMethod(program: Program, found: MethodHandler, method: string): Observation {
  const { call, key } = found;
  const fix: Fix = [
    replace(key, quoted(styleAt(key), method)),
    ...removeTypeArguments(call),
    ...(method === 'completion/complete' ? missingCapability(program, found) : []),
  ];
  return fixed(key, MESSAGES['method-name'](excerpt(key), method), fix);
}

/** v2 hands such a handler the params alone. The helper gives it the whole message, parsed by its own schema. */
function customMethod(project: Project, { call, key, name: registrar }: MethodHandler, method: string): Observation {
  const [params, message] = [
    requestHelper(project, call, 'anyParameters'),
    requestHelper(project, call, registrar === 'setRequestHandler' ? 'wholeRequest' : 'wholeNotification'),
  ];
  const name = quoted(styleAt(key), method);
  const fix = [
    params,
    message,
    ...removeTypeArguments(call),
    ...wrap(key, `${name}, ${params.local}(), ${message.local}(${name}, `, ')', call.arguments[1]),
  ];
  return fixed(key, MESSAGES['custom-method'](method), fix);
}

const METHOD_NAME = '.shape.method.value';

/** A loop over the SDK's schemas of notifications. No later step has to know which of them a client handles. */
function takesSeveralNotifications(program: Program, { name, key, owners }: MethodHandler): boolean {
  const loop = bindingOf(key)?.declarations[0]?.parent.parent;
  const isOfClient = name === 'setNotificationHandler' && owners.every((owner) => hasRole(owner, 'client'));
  if (!isOfClient || !loop || !ts.isForOfStatement(loop)) return false;
  const list = writtenValueOf(loop.expression);
  const isKept = (schema: ts.Node): boolean =>
    /^notifications\/(?!tasks)/.test(METHOD_OF_SCHEMA.get(program.v1NameOf(schema) ?? '') ?? '');
  const isInPlace = list === unwrap(loop.expression) || bindingOf(loop.expression)?.references.length === 1;
  return ts.isArrayLiteralExpression(list)
    ? isInPlace && list.elements.every(isKept)
    : program.v1NameOf(list) === 'ServerNotificationSchema.options';
}

export const requestHandlers: Migration = {
  id: 'request-handlers',
  after: ['context'],
  role: 'needed',
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    return methodHandlersOf(program).flatMap((found) => {
      const { call, key, method, customSchema, owners } = found;
      const values = program.flow.valuesOf(key);
      const isMigrated = values.length > 0 && values.every(({ kind }) => kind === 'string');
      if (found.name === 'setNotificationHandler' && key.getText().endsWith(METHOD_NAME)) return [];
      if (isMigrated || (method === undefined && !owners.some(({ module }) => isV1(module)))) return [];
      // The `tasks` transform reports these.
      if (handlesTasks(program, found)) return [];
      if (method !== undefined && call.arguments.length === 2)
        return customSchema ? customMethod(project, found, method) : specMethod(program, found, method);
      if (takesSeveralNotifications(program, found))
        return fixed(key, MESSAGES['method-of-schema'](excerpt(key)), [insertAt(key, key.end, METHOD_NAME)]);
      return hold(project, key, MESSAGES['unknown-method'](excerpt(key)));
    });
  },
};
