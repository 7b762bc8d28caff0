// Where the context cannot be followed to every read, handlers keep getting it as SDK v1 laid it out.
import { functionsIn } from '../../src/mcp/call-graph.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import type { Program } from '../../src/mcp/program.js';
import { contextLimitsOf } from '../../src/mcp/sdk/context-limits.js';
import { soleDefinitionOf } from '../../src/mcp/sdk/registrations.js';
import { hasRole } from '../../src/mcp/sdk/roles.js';
import { isV1 } from '../../src/mcp/sdk/routes.js';
import { onlyForwardsContext } from '../../src/mcp/sdk/stored-handlers.js';
import { groupBy, unique } from '../../src/engine/collections.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { excerpt, fileOf, isRepeatable, keyOf, outermost, parametersOf } from '../../src/engine/syntax/nodes.js';
import { replace, wrap, wrapInCall } from '../../src/engine/syntax/rewrite.js';
import { usesArguments } from '../../src/engine/syntax/scopes.js';
import { fixed, review, type Fix, type Observation } from '../../src/engine/transform.js';
import { hold } from '../../src/mcp/hold.js';
import { MESSAGES } from './context-messages.js';
import { namedTypes } from './context-types.js';

export function callHelper(project: Project, node: ts.Node, name: string): Fix {
  const helper = requestHelper(project, node, name);
  return [helper, ...wrapInCall(node, helper.local)];
}

function takesContext(program: Program, { handler, cell, positions }: Program['model']['handlerSites'][0]): boolean {
  const values = program.flow.valuesOf(cell);
  if (
    positions.length === 0 ||
    onlyForwardsContext(program, handler) ||
    values.some((value) => hasRole(value, 'flat-handler')) ||
    (values.length > 0 && values.every(({ kind }) => kind === 'primitive'))
  )
    return false;
  const functions = functionsIn(program, cell);
  const reaches = (fn: ts.Node): boolean =>
    parametersOf(fn).some(({ dotDotDotToken }, index) => dotDotDotToken || index >= Math.min(...positions)) ||
    usesArguments(fn);
  return functions.length < values.length || functions.length === 0 || functions.some(reaches);
}

/** A template's `list` may be undefined, and the SDK then passes over the template. */
function mayBeMissing(program: Program, handler: ts.Node): boolean {
  return keyOf(outermost(handler).parent) === 'list' && !ts.isFunctionLike(soleDefinitionOf(program, handler));
}

function wrapHandler(project: Project, program: Program, handler: ts.Node): Fix | undefined {
  const whole = outermost(handler);
  if (!mayBeMissing(program, handler)) return callHelper(project, whole, 'withFlatContext');
  const helper = requestHelper(project, whole, 'withFlatContext');
  if (isRepeatable(whole)) return [helper, ...wrapInCall(whole, `${whole.getText()} && ${helper.local}`)];
  const { whenTrue, whenFalse } = whole as Partial<ts.ConditionalExpression>;
  const branches = [whenTrue, whenFalse].filter((branch) => branch?.getText() !== 'undefined');
  if (branches.every((branch) => branch && (ts.isFunctionLike(branch) || isRepeatable(branch))))
    return [helper, ...branches.flatMap((branch) => wrapInCall(branch!, helper.local))];
  const isFunction = program.flow.valuesOf(whole).every(({ kind }) => kind === 'function');
  return isFunction && !ts.isOptionalChain(whole) ? [helper, ...wrapInCall(whole, helper.local)] : undefined;
}

export function keptFlat(project: Project, program: Program, applies: (node: ts.Node) => boolean): Observation[] {
  const sites = program.model.handlerSites.filter(
    (site) => isV1(site.module) && applies(site.handler) && takesContext(program, site),
  );
  const handlers = unique(
    sites.filter(({ handler }) => !ts.isObjectLiteralExpression(handler)).map(({ handler }) => handler),
  );
  const isInOptions = (handler: ts.Node): boolean =>
    program.flow.valuesOf(handler).some(({ kind }) => kind === 'object');
  const callbackTypes = program.nodes
    .filter(ts.isTypeReferenceNode)
    .filter(
      (node) =>
        applies(node) &&
        /Callback$/.test(program.sdkNameOf(node.typeName) ?? '') &&
        program.withRole(node, 'callback-type').length > 0,
    );
  const isWrapped = (node: ts.Node): boolean =>
    ts.isTypeReferenceNode(node.parent) && program.sdkNameOf(node.parent.typeName) === 'FlatCallback';
  const { unsupported, flatRegion } = contextLimitsOf(program);
  const firstOfEachGroup = [...groupBy(unsupported, ({ node }) => program.graph.groupOf(fileOf(node))).values()].map(
    ([first]) => first!,
  );
  const reviews =
    flatRegion.size > 0
      ? unsupported.map(({ node, why }) => review(node, MESSAGES['flat-use'](why)))
      : firstOfEachGroup.map(({ node, why }) => review(node, MESSAGES['kept-flat'](why)));
  return [
    ...handlers.map((handler) => {
      const fix = ts.isExpression(handler) && !isInOptions(handler) && wrapHandler(project, program, handler);
      return fix
        ? fixed(handler, MESSAGES['flat-handler'](), fix)
        : hold(project, handler, MESSAGES['hidden-handler']());
    }),
    ...namedTypes(program)
      .filter(applies)
      .map((node) => {
        const type = requestHelper(project, node, 'FlatContext', true);
        return fixed(node, MESSAGES.type('`RequestHandlerExtra`', type.name), [type, replace(node, type.local)]);
      }),
    ...callbackTypes
      .filter((node) => !isWrapped(node))
      .map((node) => {
        const type = requestHelper(project, node, 'FlatCallback', true);
        return fixed(node, MESSAGES['flat-type'](excerpt(node)), [type, ...wrap(node, `${type.local}<`, '>')]);
      }),
    ...(handlers.length === 0 ? [] : reviews),
  ];
}
