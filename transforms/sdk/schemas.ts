// SDK v2 takes a Standard Schema where v1 took zod. The project's zod stays as it is, behind an adapter if need be.
import { packageNameOf } from '../../src/engine/manifest.js';
import { GLOBAL } from '../../src/analysis/flow/flow.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { soleDefinitionOf } from '../../src/mcp/sdk/registrations.js';
import { isZod } from '../../src/mcp/sdk/roles.js';
import { SERVER, isSdk } from '../../src/mcp/sdk/routes.js';
import { SCHEMA_KEYS, isEmptyLiteral, isSurelyShape, isWholeSchema, sitesOf, type Site } from './facts/schema-sites.js';
import {
  filesNeedingAdapter,
  flavourOfModule,
  schemaPartsOf,
  zodModulesAround,
  zodOf,
  type Flavour,
} from '../../src/mcp/zod.js';
import { groupBy, unique } from '../../src/engine/collections.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { requestImport } from '../../src/engine/syntax/imports.js';
import {
  descendants,
  excerpt,
  fileOf,
  inTypeScript,
  keyOf,
  methodCall,
  unwrap,
  valueOfMember,
} from '../../src/engine/syntax/nodes.js';
import { removeTypeArguments, replace, wrapInCall } from '../../src/engine/syntax/rewrite.js';
import { scopesOf } from '../../src/engine/syntax/scopes.js';
import { quoted, styleAt } from '../../src/engine/syntax/style.js';
import { fixed, manual, review, type Fix, type Observation } from '../../src/engine/transform.js';
import { hold } from '../../src/mcp/hold.js';
import type { Migration } from '../../src/mcp/settings.js';
import { genericCast, methodCast } from './schemas-casts.js';

/** A prompt's arguments are read from the top of its JSON Schema, where a `$ref` would hide a description. */
function mayRepeatAField({ node }: Site): boolean {
  const literal = unwrap(node);
  return (
    !ts.isObjectLiteralExpression(literal) ||
    !literal.properties.every((field) => ts.isCallExpression(valueOfMember(field)))
  );
}

/** SDK v1 listed no description for `describe(…).optional()` of zod 4, and v2 does. */
const hidesADescription = (program: Program, { node, isPrompt, isConfig }: Site): boolean =>
  isPrompt &&
  !isConfig &&
  descendants(soleDefinitionOf(program, node)).some((part) => {
    const outer = methodCall(part);
    return (
      outer &&
      /^(optional|nullish|nullable|default)$/.test(outer.name) &&
      methodCall(outer.receiver)?.name === 'describe'
    );
  });

function mayBeEmpty(program: Program, schema: ts.Node): boolean {
  const definition = soleDefinitionOf(program, schema);
  return !ts.isObjectLiteralExpression(definition) || definition.properties.every(ts.isSpreadAssignment);
}

function adapt(program: Program, site: Site, flavour: Flavour): Fix {
  const { node, isConfig, isPrompt, call } = site;
  const isClosed = flavour === 'Zod3' && site.closesEmptyShape && mayBeEmpty(program, node);
  const name = isConfig ? `with${flavour}Schemas` : `from${isClosed ? 'Closed' : ''}${flavour}`;
  const helper = requestHelper(program.project, node, name);
  const option =
    flavour === 'Zod3' ? isPrompt && mayRepeatAField(site) && 'none' : hidesADescription(program, site) && 'prompt';
  return [
    helper,
    ...wrapInCall(node, helper.local, option ? `, ${quoted(styleAt(node), option)}` : ''),
    ...(isFirst(site) ? removeTypeArguments(call) : []),
  ];
}

const isFirst = ({ node, isConfig }: Site): boolean =>
  isConfig ||
  (node.parent.parent as ts.ObjectLiteralExpression).properties.find((member) =>
    SCHEMA_KEYS.includes(keyOf(member) ?? ''),
  ) === node.parent;

/** `z.object(shape)`, by the name that the file has for zod. */
function asObject(program: Program, site: Site, module: string): Fix {
  const { node, call } = site;
  const isNamespace = (name: ts.Node): boolean =>
    program.flow
      .valuesOf(name)
      .some(({ kind, module: from, path }) => kind === 'external' && isZod(from) && /^z?$/.test(path.join()));
  const known = scopesOf(node.getSourceFile()).bindings.find(
    ({ declarations, references }) =>
      references[0] &&
      isNamespace(references[0]) &&
      !ts.isTypeOnlyImportDeclaration(declarations[0]!) &&
      !ts.findAncestor(declarations[0], ts.isFunctionLike),
  );
  const request = known ? undefined : requestImport(node, module, 'z');
  return [
    ...(request ? [request] : []),
    ...wrapInCall(node, `${known?.name ?? request!.local}.object`),
    ...(isFirst(site) ? removeTypeArguments(call) : []),
  ];
}

function migrate(project: Project, program: Program, site: Site): Observation[] {
  const { node, schemas, wasV1 } = site;
  const file = fileOf(node);
  const zod = zodOf(project, project.packageOf(file));
  const parts = schemas.flatMap((schema) => schemaPartsOf(program, schema));
  const seen = unique(
    parts.filter(({ kind }) => kind !== 'modelled').flatMap(({ module }) => (isZod(module) ? module! : [])),
  );
  const modules = seen.length > 0 ? seen : zodModulesAround(program, file);
  if (modules.length === 0 && wasV1 && isEmptyLiteral(node)) {
    const request = requestImport(node, SERVER, 'fromJsonSchema');
    return [
      fixed(node, 'no-arguments', 'An empty shape becomes a whole schema.', [
        request,
        replace(node, `${request.local}({ type: ${quoted(styleAt(node), 'object')}, properties: {} })`),
      ]),
    ];
  }
  const flavours = unique((modules.length > 0 ? modules : ['zod']).map((module) => flavourOfModule(module, zod)));
  if (!wasV1 && (seen.length === 0 || flavours.join() !== 'Zod3')) return [];
  if (
    flavours.includes('Zod3') &&
    (flavours.length > 1 || parts.some(({ kind, module }) => kind !== 'modelled' && isSdk(module)))
  )
    return [
      hold(
        project,
        node,
        'mixed-zod',
        `${excerpt(node)} mixes zod 3 with zod 4, or with the SDK's own schemas, which are zod 4. Write it with one zod.`,
      ),
    ];

  const foreign = parts.find(
    ({ kind, module = GLOBAL, node: maker }) =>
      (kind === 'opaque' || kind === 'external') &&
      !maker &&
      module !== GLOBAL &&
      !isZod(module) &&
      !isSdk(module) &&
      !/^(node:|\.|mcp-migrate:)/.test(module),
  );
  const remarks = [
    ...(foreign && seen.length === 0
      ? [
          manual(
            node,
            'foreign-schema',
            `${excerpt(node)} comes from \`${packageNameOf(foreign.module!)}\`, and is taken to be of this project's zod, ${zod.version}. Check that its tools list their arguments.`,
          ),
        ]
      : []),
    ...(zod.isAmbiguous
      ? [
          review(
            node,
            'zod-range',
            'The range for zod allows both 3 and 4, and no lockfile settles it. These schemas are taken to be zod 4: narrow the range to say so.',
          ),
        ]
      : []),
  ];
  const isNative =
    flavours.join() === 'native' && !filesNeedingAdapter(program).has(file) && !hidesADescription(program, site);
  if (!isNative) {
    const flavour = flavours.includes('Zod3') ? 'Zod3' : 'Zod4';
    return [
      ...remarks,
      fixed(
        node,
        flavour.toLowerCase(),
        `${excerpt(node)} goes through an adapter, and is advertised and parsed as before.`,
        adapt(program, site, flavour),
      ),
    ];
  }
  if (!site.isConfig && isSurelyShape(program, node))
    return [
      ...remarks,
      fixed(
        node,
        'raw-shape',
        `${excerpt(node)} becomes a whole schema.`,
        asObject(program, site, modules[0] ?? 'zod'),
      ),
    ];
  // At run time SDK v2 still takes a plain object of zod 4 schemas, except in `update()`. Its types are less lenient.
  const isAccepted =
    schemas.every((schema) => isWholeSchema(program, schema)) ||
    (!inTypeScript(node) && methodCall(site.call)!.name !== 'update');
  return isAccepted
    ? remarks
    : [
        ...remarks,
        fixed(
          node,
          'zod4',
          `${excerpt(node)} may be a plain object of schemas, and goes through an adapter.`,
          adapt(program, site, 'Zod4'),
        ),
      ];
}

/** Whether the SDK is now handed something else than what the code has there. */
export const isWrapped = (program: Program, site: Site): boolean =>
  migrate(program.project, program, site).some(({ fix }) => fix);

export const schemas: Migration = {
  id: 'schemas',
  after: ['registration', 'request-handlers'],
  role: 'needed',
  run(project) {
    const program = programOf(project);
    const sites = sitesOf(program);
    const casts = [...groupBy(sites, ({ call }) => call).values()].flatMap((own) =>
      methodCast(own, (site) => isWrapped(program, site)),
    );
    const adapted = sites.flatMap((site) => {
      const found = migrate(project, program, site);
      return [
        ...found,
        ...genericCast(
          program,
          site,
          found.some(({ fix }) => fix),
        ),
      ];
    });
    return [...adapted, ...casts];
  },
};
