// `handler as ToolCallback<Schema>` in generic code: the compiler accepts only the SDK's own type for the handler there.
import { requestHelper } from '../../src/mcp/helper-imports.js';
import type { Program } from '../../src/mcp/program.js';
import { configTypeIn, signatureCastOf } from '../../src/mcp/sdk/method-casts.js';
import { SERVER } from '../../src/mcp/sdk/routes.js';
import type { Site } from './facts/schema-sites.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { requestImport } from '../../src/engine/syntax/imports.js';
import { descendants, keyOf } from '../../src/engine/syntax/nodes.js';
import { insertAt, replace } from '../../src/engine/syntax/rewrite.js';
import { bindingOf, freeName } from '../../src/engine/syntax/scopes.js';
import { fixed, type Observation } from '../../src/engine/transform.js';
import { MESSAGES } from './schemas-messages.js';

const isGeneric = (type: ts.Node): boolean =>
  descendants(type).some((node) => bindingOf(node)?.declarations.some(ts.isTypeParameterDeclaration));

export function genericCast(program: Program, { call, node, isConfig }: Site, isAdapted: boolean): Observation[] {
  if (isConfig || !/^(input|args)Schema$/.test(keyOf(node.parent) ?? '')) return [];
  const handler = call.arguments.at(-1)!;
  const isFlat = ts.isCallExpression(handler) && program.sdkNameOf(handler.expression) === 'withFlatContext';
  const cast = isFlat ? handler.arguments[0]! : handler;
  const type = (ts.isAsExpression(cast) ? descendants(cast.type) : [])
    .filter(ts.isTypeReferenceNode)
    .find(({ typeName }) => /^(Tool|Prompt)Callback$/.test(program.v1NameOf(typeName) ?? ''));
  const schema = type?.typeArguments?.[0];
  if (!schema || !isGeneric(schema)) return [];

  const name = program.v1NameOf(type.typeName)!;
  const callback = { ...requestImport(call, SERVER, name, true), local: freeName(call.getSourceFile(), `Sdk${name}`) };
  const adapted = isAdapted ? requestHelper(program.project, call, 'AdaptedSchema', true) : undefined;
  const text = `${callback.local}<${adapted ? `${adapted.local}<${schema.getText()}>` : schema.getText()}>`;
  // With no adapter the type stays unresolved, and so does not survive `withFlatContext`.
  const rest = adapted ? [adapted] : isFlat ? [insertAt(handler, handler.end, ` as ${text}`)] : [];
  return [fixed(cast, MESSAGES['generic-cast'](), [callback, replace(type, text), ...rest])];
}

/** `(server.registerTool as (name, config: { inputSchema: Shape }, …) => …)(…)`: the cast follows the schema. */
export function methodCast(sites: readonly Site[], isAdapted: (site: Site) => boolean): Observation[] {
  const [{ call, wasV1 }] = sites as [Site];
  const cast = signatureCastOf(call.expression);
  const config = cast && configTypeIn(cast);
  if (!config || !wasV1) return [];
  const types = sites
    .filter(isAdapted)
    .flatMap(
      ({ node }) =>
        config.members.filter(ts.isPropertySignature).find((member) => keyOf(member) === keyOf(node.parent))?.type ??
        [],
    );
  const schema = requestImport(call, SERVER, 'StandardSchemaWithJSON', true);
  const fix = [
    ...(ts.isAsExpression(cast.expression) ? [] : [insertAt(cast, cast.expression.end, ' as unknown')]),
    ...types.filter((type) => type.getText() !== schema.local).flatMap((type) => [schema, replace(type, schema.local)]),
  ];
  return fix.length > 0 ? [fixed(cast, MESSAGES['method-cast'](), fix)] : [];
}
