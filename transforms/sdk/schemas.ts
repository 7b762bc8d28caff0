// SDK v2 takes a Standard Schema where v1 took zod. zod 3 stays, behind an adapter.
import { groupBy, memoize, unique } from '../../src/engine/collections.js';
import { packageNameOf } from '../../src/engine/manifest.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { excerpt, fileOf, inTypeScript, isInlineFunction, keyOf, methodCall } from '../../src/engine/syntax/nodes.js';
import { fixed, manual, review, type Observation } from '../../src/engine/transform.js';
import type { Package } from '../../src/engine/workspace.js';
import { hold } from '../../src/mcp/hold.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { isZod } from '../../src/mcp/sdk/roles.js';
import { isSdk } from '../../src/mcp/sdk/routes.js';
import type { Migration } from '../../src/mcp/settings.js';
import { flavourOfModule, isForeignPart, schemaPartsOf, zodModulesAround, zodOf } from '../../src/mcp/zod.js';
import {
  isOneOfSeveralShapes,
  mayBeGeneric,
  mayNeedEveryKey,
  mayRepeatAField,
  provenFormOf,
} from './facts/schema-forms.js';
import { isEmptyLiteral, isSurelyShape, isWholeSchema, sitesOf, type Site } from './facts/schema-sites.js';
import { differenceAt, differsOnlyInListing, isListedDifferently } from './facts/zod4-differences.js';
import { genericCast, methodCast } from './schemas-casts.js';
import { asEmptyJsonSchema, asObject, throughHelper } from './schemas-edits.js';
import { MESSAGES } from './schemas-messages.js';
import { adapterUpgrades } from './schemas-upgrade.js';

/** `inputSchema: {}`, with a handler that cannot tell whether unknown arguments were stripped. */
function takesNoArguments({ node, call, closesEmptyShape }: Site): boolean {
  const handler = call.arguments.at(-1)!;
  const ignoresThem = isInlineFunction(handler) && handler.parameters.length === 0;
  return isEmptyLiteral(node) && keyOf(node.parent) !== 'outputSchema' && ignoresThem && !closesEmptyShape;
}

/** With this many shapes written out in a package, a helper that adds `z.object()` is less code than adding it to each. */
const MANY_SHAPES = 20;

const packagesWithManyShapes = memoize((program: Program): Package[] => {
  const shapes = sitesOf(program).filter(({ node }) => ts.isObjectLiteralExpression(node) && !isEmptyLiteral(node));
  return [...groupBy(shapes, ({ node }) => program.project.packageOf(fileOf(node)))].flatMap(([owner, own]) =>
    own.length >= MANY_SHAPES ? owner : [],
  );
});

function migrateZod3(program: Program, site: Site, module: string): Observation {
  const { node, isConfig, isPrompt, closesEmptyShape } = site;
  if (takesNoArguments(site)) return fixed(node, MESSAGES['no-arguments'](), asEmptyJsonSchema(site));
  const message = MESSAGES.zod3(excerpt(node));
  if (isPrompt && mayRepeatAField(program, site))
    return fixed(node, message, throughHelper(program, site, 'fromZod3Prompt'));
  const form = isConfig || mayBeGeneric(program, site) ? undefined : provenFormOf(program, site);
  if (form === 'object') return fixed(node, message, throughHelper(program, site, 'fromZod3'));
  if (form === 'shape' && !mayNeedEveryKey(program, site)) {
    const isOneOfMany =
      ts.isObjectLiteralExpression(node) &&
      packagesWithManyShapes(program).includes(program.project.packageOf(fileOf(node)));
    return fixed(
      node,
      message,
      isOneOfMany ? throughHelper(program, site, 'fromShape') : asObject(program, site, module, 'fromZod3'),
    );
  }
  return fixed(node, message, throughHelper(program, site, closesEmptyShape ? 'fromClosedZod3' : 'fromAnyZod3'));
}

function migrateZod4(program: Program, site: Site, module: string, isNative: boolean): Observation[] {
  const { node, schemas, isConfig, call } = site;
  const difference = isNative ? differenceAt(program, site) : 'SDK v2 reads only the main entry of zod 4.2 or later';
  if (difference) {
    const fix =
      isNative && differsOnlyInListing(program, site)
        ? throughHelper(program, site, 'asPromptSchema')
        : throughHelper(program, site, 'fromZod4', isListedDifferently(program, site) ? 'prompt' : undefined);
    return [fixed(node, MESSAGES.zod4(excerpt(node), difference), fix)];
  }
  const isShape = !isConfig && isSurelyShape(program, node) && !isOneOfSeveralShapes(program, site);
  if (isShape && !mayBeGeneric(program, site) && !mayNeedEveryKey(program, site))
    return [fixed(node, MESSAGES['raw-shape'](excerpt(node)), asObject(program, site, module))];
  // At run time SDK v2 still takes a raw shape of zod 4, except in `update()`. Its types are less lenient.
  const isAccepted =
    schemas.every((schema) => isWholeSchema(program, schema)) ||
    (!inTypeScript(node) && methodCall(call)!.name !== 'update');
  return isAccepted
    ? []
    : [fixed(node, MESSAGES['maybe-shape'](excerpt(node)), throughHelper(program, site, 'asSchema'))];
}

function migrate(program: Program, site: Site): Observation[] {
  const { project } = program;
  const { node, schemas, wasV1 } = site;
  const file = fileOf(node);
  const zod = zodOf(project, project.packageOf(file));
  const parts = schemas.flatMap((schema) => schemaPartsOf(program, schema));
  const seen = unique(
    parts.filter(({ kind }) => kind !== 'modelled').flatMap(({ module }) => (isZod(module) ? module! : [])),
  );
  const modules = seen.length > 0 ? seen : zodModulesAround(program, file);
  const flavours = unique((modules.length > 0 ? modules : ['zod']).map((module) => flavourOfModule(module, zod)));
  const isZodUnknown = modules.length === 0 || (flavours.includes('Zod3') && flavours.length > 1);
  if (isZodUnknown && wasV1 && isEmptyLiteral(node))
    return [fixed(node, MESSAGES['no-arguments'](), asEmptyJsonSchema(site))];
  if (!wasV1 && (seen.length === 0 || flavours.join() !== 'Zod3')) return [];
  if (
    flavours.includes('Zod3') &&
    (flavours.length > 1 || parts.some(({ kind, module }) => kind !== 'modelled' && isSdk(module)))
  )
    return [hold(project, node, MESSAGES['mixed-zod'](excerpt(node)))];

  const foreign = parts.find(isForeignPart);
  const module = modules[0] ?? 'zod';
  return [
    ...(foreign && seen.length === 0
      ? [manual(node, MESSAGES['foreign-schema'](excerpt(node), packageNameOf(foreign.module!), zod.version))]
      : []),
    ...(zod.isAmbiguous ? [review(node, MESSAGES['zod-range']())] : []),
    ...(flavours.includes('Zod3')
      ? [migrateZod3(program, site, module)]
      : migrateZod4(program, site, module, flavours.join() === 'native')),
  ];
}

/** Whether the SDK is now handed something else than what the code has there. */
export const isWrapped = (program: Program, site: Site): boolean => migrate(program, site).some(({ fix }) => fix);

export const schemas: Migration = {
  id: 'schemas',
  after: ['registration', 'request-handlers'],
  role: 'needed',
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    const sites = sitesOf(program);
    const casts = [...groupBy(sites, ({ call }) => call).values()].flatMap((own) =>
      methodCast(own, (site) => isWrapped(program, site)),
    );
    return [
      ...sites.flatMap((site) => [...migrate(program, site), ...genericCast(program, site, isWrapped(program, site))]),
      ...casts,
      ...adapterUpgrades(program),
    ];
  },
};
