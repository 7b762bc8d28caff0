// Once a project is on zod 4.2, the calls of its adapters go. `helpers` then removes the adapters.
import semver from 'semver';
import type { Edit } from '../../src/engine/edits.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { importedName, namedImportsOf, type ImportedMember } from '../../src/engine/syntax/imports.js';
import { contains, excerpt, inTypeScript, methodCall } from '../../src/engine/syntax/nodes.js';
import { removeMembers, removeStatement, replace, replaceRange } from '../../src/engine/syntax/rewrite.js';
import { bindingOf } from '../../src/engine/syntax/scopes.js';
import { fixed, manual, review, type Fix, type Observation } from '../../src/engine/transform.js';
import { copiesIn } from '../../src/mcp/helper-copies.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import type { Program } from '../../src/mcp/program.js';
import { FIRST_NATIVE_ZOD } from '../../src/mcp/zod.js';
import {
  ZOD3_ADAPTERS,
  adapterCallsOf,
  copiesFor,
  isInCopy,
  minimumZodOf,
  zod4Of,
  type AdapterCall,
} from './facts/adapter-calls.js';
import { isOneOfSeveralShapes, mayBeGeneric, mayNeedEveryKey } from './facts/schema-forms.js';
import { isSurelyShape, isWholeSchema } from './facts/schema-sites.js';
import { runtimeDifferenceAt } from './facts/zod4-differences.js';
import { zodAt } from './schemas-edits.js';
import { MESSAGES } from './schemas-messages.js';

/** Puts other text around a call's first argument. Comments beside that argument stay, in its brackets. */
function rewriteCall(call: ts.CallExpression, callee: string, otherArguments = ''): Edit[] {
  const [first, last] = [call.arguments[0]!, call.arguments.at(-1)!];
  const { text } = call.getSourceFile();
  const hasComments = /\/[/*]/.test(text.slice(call.expression.end, first.getStart()) + text.slice(last.end, call.end));
  const isLoose = ts.isCallExpression(call.parent) || ts.isPropertyAssignment(call.parent);
  if (callee === '' && !hasComments && (isLoose || ts.isLeftHandSideExpression(first)))
    return [replaceRange(call, call.getStart(), first.getStart(), ''), replaceRange(call, first.end, call.end, '')];
  return [
    replaceRange(call, call.getStart(), call.arguments.pos - 1, callee),
    replaceRange(call, first.end, last.end, otherArguments),
  ];
}

function withOtherHelper(program: Program, { call, passed, site }: AdapterCall, name: string): Fix {
  const helper = requestHelper(program.project, call, name);
  if (passed) return [helper, replace(passed, helper.local)];
  const outerName = site.isConfig ? 'adaptSchemas' : mayBeGeneric(program, site) && 'adaptGeneric';
  if (!outerName) return [helper, ...rewriteCall(call, helper.local)];
  const outer = requestHelper(program.project, call, outerName);
  return [outer, helper, ...rewriteCall(call, outer.local, `, ${helper.local}`)];
}

function withoutAdapter(program: Program, found: AdapterCall, module: string): Fix {
  const { call, passed, site } = found;
  const { node, isConfig, schemas } = site;
  const isRegistered = site.call !== call;
  // At run time SDK v2 takes a raw shape of zod 4 in a registration. Its types are less lenient.
  const isLenient = isRegistered && !inTypeScript(call) && methodCall(site.call)!.name !== 'update';
  const isTyped =
    inTypeScript(call) && (passed !== undefined || mayBeGeneric(program, site) || isOneOfSeveralShapes(program, site));
  if (!isConfig && !isTyped && isSurelyShape(program, node)) {
    if (inTypeScript(call) && (!isRegistered || mayNeedEveryKey(program, site)))
      return withOtherHelper(program, found, 'asSchema');
    const zod = zodAt(program, node, module);
    return [...zod.imports, ...rewriteCall(call, `${zod.name}.object`)];
  }
  const areWhole = schemas.length > 0 && schemas.every((schema) => isWholeSchema(program, schema));
  return isLenient || (areWhole && !isTyped) ? rewriteCall(call, '') : withOtherHelper(program, found, 'asSchema');
}

function upgrade(program: Program, found: AdapterCall): Observation[] {
  const { call, name, site } = found;
  const zod = zod4Of(program, found);
  if (!zod) return [];
  const isForZod3 = ZOD3_ADAPTERS.includes(name);
  const schema = excerpt(site.node);
  if (semver.lt(zod.version, FIRST_NATIVE_ZOD))
    return isForZod3 ? [manual(call, MESSAGES['early-zod4'](schema, name, zod.version))] : [];
  const difference = runtimeDifferenceAt(program, site);
  // The second argument of `fromZod4` asks it to hide descriptions.
  if (!isForZod3 && (difference ?? (!found.passed && call.arguments.length > 1))) return [];
  if (copiesFor(program, call, name).some(({ state }) => state === 'edited'))
    return [review(call, MESSAGES['edited-adapter'](schema, name))];
  return [
    difference
      ? fixed(call, MESSAGES.zod4(schema, difference), withOtherHelper(program, found, 'fromZod4'))
      : fixed(call, MESSAGES['adapter-removed'](schema), withoutAdapter(program, found, zod.module)),
  ];
}

/** An adapter that stays, for schemas from `zod/v3`, must not take zod 4 for zod 3. */
function repointed({ project }: Program, source: ts.SourceFile): Observation[] {
  const adapters = ZOD3_ADAPTERS.flatMap((name) => copiesIn(source).get(name)?.statements ?? []);
  const version = adapters.length > 0 ? minimumZodOf(project, project.packageOf(source.fileName)) : undefined;
  if (version === undefined || semver.major(version) < 4) return [];
  const isOnlyForAdapters = ({ name }: ImportedMember): boolean => {
    const { references } = bindingOf(name)!;
    return references.length > 0 && references.every((use) => adapters.some((adapter) => contains(adapter, use)));
  };
  return namedImportsOf(source).flatMap(({ statement, module, braces }) => {
    const members: readonly ImportedMember[] = braces.elements;
    const moved = module === 'zod' ? members.filter(isOnlyForAdapters) : [];
    if (moved.length === 0) return [];
    return fixed(statement, MESSAGES['adapter-repointed'](), [
      ...(moved.length < members.length ? removeMembers(members, moved) : [removeStatement(statement)]),
      ...moved.map((member) => ({
        file: source.fileName,
        module: 'zod/v3',
        name: importedName(member)!,
        local: member.name.getText(),
        typeOnly: ts.isTypeOnlyImportDeclaration(member),
      })),
    ]);
  });
}

export function adapterUpgrades(program: Program): Observation[] {
  const calls = adapterCallsOf(program).map((found) => ({ found, observations: upgrade(program, found) }));
  if (calls.length === 0) return [];
  const staying = calls.filter(({ observations }) => !observations.some(({ reason }) => reason === 'adapter-removed'));
  const hasZod3 = staying.some(({ found }) => ZOD3_ADAPTERS.includes(found.name) && !zod4Of(program, found));
  const unwrappings =
    staying.length > 0 ? [] : program.callsOfFunction('zodSchemaOf').filter((call) => !isInCopy(call));
  return [
    ...calls.flatMap(({ observations }) => observations),
    ...unwrappings.map((call) =>
      fixed(call, MESSAGES['adapter-removed'](excerpt(call.arguments[0]!)), rewriteCall(call, '')),
    ),
    ...(hasZod3 ? [...program.project.sources.values()].flatMap((source) => repointed(program, source)) : []),
  ];
}
