// The edits that put a schema in the form that SDK v2 takes.
import { ts } from '../../src/engine/syntax/compiler.js';
import { requestImport } from '../../src/engine/syntax/imports.js';
import { contains, fileOf, keyOf } from '../../src/engine/syntax/nodes.js';
import {
  commentsWithin,
  removeTypeArguments,
  replace,
  replaceRange,
  wrapInCall,
} from '../../src/engine/syntax/rewrite.js';
import { scopesOf, type Binding } from '../../src/engine/syntax/scopes.js';
import { quoted, styleAt } from '../../src/engine/syntax/style.js';
import type { Fix } from '../../src/engine/transform.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import type { Program } from '../../src/mcp/program.js';
import { isZod } from '../../src/mcp/sdk/roles.js';
import { SERVER } from '../../src/mcp/sdk/routes.js';
import { flavourOfModule, zodOf } from '../../src/mcp/zod.js';
import { mayBeGeneric, schemaBehind, shapeGivenTo } from './facts/schema-forms.js';
import { SCHEMA_KEYS, type Site } from './facts/schema-sites.js';

/** They were written for the schemas of SDK v1. The first schema of a call removes them. */
function dropTypeArguments({ call, node, isConfig }: Site): Fix {
  const first = (): ts.Node | undefined =>
    (node.parent.parent as ts.ObjectLiteralExpression).properties.find((member) =>
      SCHEMA_KEYS.includes(keyOf(member) ?? ''),
    );
  return isConfig || first() === node.parent ? removeTypeArguments(call) : [];
}

/** The name that the file has for the zod of `module`, where `node` can see it. */
function zodNameAt({ flow, project }: Program, node: ts.Node, module: string): string | undefined {
  const zod = zodOf(project, project.packageOf(fileOf(node)));
  const { bindings } = scopesOf(node.getSourceFile());
  const isTopLevel = ({ declarations }: Binding): boolean => !ts.findAncestor(declarations[0]!.parent, isScope);
  const isScope = (at: ts.Node): boolean => ts.isFunctionLike(at) || ts.isBlock(at);
  const isShadowed = (binding: Binding): boolean =>
    bindings.some(
      (other) =>
        other.name === binding.name &&
        !isTopLevel(other) &&
        contains(ts.findAncestor(other.declarations[0]!.parent, isScope)!, node),
    );
  const isNamespace = ({ references: [reference] }: Binding): boolean =>
    reference !== undefined &&
    flow
      .valuesOf(reference)
      .some(
        ({ kind, module: from, path }) =>
          kind === 'external' &&
          isZod(from) &&
          /^z?$/.test(path.join()) &&
          flavourOfModule(from!, zod) === flavourOfModule(module, zod),
      );
  return bindings.find(
    (binding) =>
      isTopLevel(binding) &&
      isNamespace(binding) &&
      !ts.isTypeOnlyImportDeclaration(binding.declarations[0]!) &&
      !isShadowed(binding),
  )?.name;
}

/** The name to write for the zod of `module`, and the import that it needs. */
export function zodAt(program: Program, node: ts.Node, module: string): { name: string; imports: Fix } {
  const known = zodNameAt(program, node, module);
  if (known) return { name: known, imports: [] };
  const request = requestImport(node, module, 'z');
  return { name: request.local, imports: [request] };
}

/** `z.object(shape)`, inside a call of `adapter` if one is named. */
export function asObject(program: Program, site: Site, module: string, adapter?: string): Fix {
  const { node } = site;
  const helper = adapter === undefined ? [] : [requestHelper(program.project, node, adapter)];
  const [before, after] = helper[0] ? [`${helper[0].local}(`, ')'] : ['', ''];
  const schema = schemaBehind(node);
  if (helper[0] && schema && shapeGivenTo(program, schema) && commentsWithin(node).length === 0)
    return [
      ...helper,
      ...wrapInCall(schema, helper[0].local),
      replaceRange(node, schema.end, node.end, ''),
      ...dropTypeArguments(site),
    ];
  const zod = zodAt(program, node, module);
  const [opening, closing] = wrapInCall(node, `${before}${zod.name}.object`);
  return [
    ...zod.imports,
    ...helper,
    opening!,
    { ...closing!, text: closing!.text + after },
    ...dropTypeArguments(site),
  ];
}

/** Hands the schema, or each schema of a configuration, to a helper. */
export function throughHelper(program: Program, site: Site, name: string, option?: string): Fix {
  const { node, isConfig } = site;
  const helper = requestHelper(program.project, node, name);
  const outerName = isConfig ? 'adaptSchemas' : !option && mayBeGeneric(program, site) && 'adaptGeneric';
  const outer = outerName && requestHelper(program.project, node, outerName);
  return [
    ...(outer
      ? [outer, helper, ...wrapInCall(node, outer.local, `, ${helper.local}`)]
      : [helper, ...wrapInCall(node, helper.local, option ? `, ${quoted(styleAt(node), option)}` : '')]),
    ...dropTypeArguments(site),
  ];
}

export function asEmptyJsonSchema({ node }: Site): Fix {
  const request = requestImport(node, SERVER, 'fromJsonSchema');
  return [request, replace(node, `${request.local}({ type: ${quoted(styleAt(node), 'object')}, properties: {} })`)];
}
