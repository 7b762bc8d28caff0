// Several v1 modules are one in v2. A mock of one must not take the exports of the others with it.
import semver from 'semver';
import { loadsOf, type Load } from '../../src/analysis/loads.js';
import { moduleGraphOf } from '../../src/mcp/module-graph.js';
import { actualModuleIn, moduleMockOf, type ModuleMock } from '../../src/mcp/module-mocks.js';
import { destinationOf, mainDestinationOf } from './facts/destinations.js';
import { METHOD_OF_SCHEMA, isV1, routesOf } from '../../src/mcp/sdk/routes.js';
import { versionOrRangeOf } from '../../src/analysis/versions.js';
import { groupBy, unique } from '../../src/engine/collections.js';
import type { Edit } from '../../src/engine/edits.js';
import { defineMessages } from '../../src/engine/messages.js';
import { basename } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { fileOf, hasModifier, inTypeScript, keyOf } from '../../src/engine/syntax/nodes.js';
import {
  appendMembers,
  commentsWithin,
  endWithComments,
  insertAt,
  removeRange,
  removeStatement,
  renameKey,
  replaceString,
} from '../../src/engine/syntax/rewrite.js';
import { freeName } from '../../src/engine/syntax/scopes.js';
import { indentOf, quoted, startsLine, styleAt } from '../../src/engine/syntax/style.js';
import { fixed, manual, type Observation } from '../../src/engine/transform.js';
import type { Migration } from '../../src/mcp/settings.js';
import { renamesFor } from './imports-namespaces.js';

const MESSAGES = defineMessages({
  mock: (module: string) =>
    `This mock now replaces the same names in \`${module}\`, and keeps that module's other exports.`,
  'unclear-mock': (module: string) =>
    `This mock of \`${module}\` no longer has an effect, because the code now imports SDK v2. Mock the v2 module instead, and spread its real exports into the mock.`,
});

interface Mock extends ModuleMock {
  module: string;
  destinations: (string | undefined)[];
}

function describe(project: Project, load: Load): Mock {
  const mock = moduleMockOf(load);
  const [module, { call, exported }] = [load.module!, mock];
  const keys =
    exported?.properties.flatMap((member) => keyOf(member) ?? []).filter((key) => routesOf(module).has(key)) ?? [];
  const destinations =
    keys.length > 0
      ? keys.map((key) => (METHOD_OF_SCHEMA.has(key) ? undefined : destinationOf(project, call, module, key)?.module))
      : [mainDestinationOf(project, call, module)];
  return { ...mock, module, destinations: unique(destinations) };
}

function actualOf({ runner, call, destinations }: Mock): string {
  const actual = actualModuleIn(call, runner, destinations[0]!);
  return runner === 'jest' ? actual : `(${actual})`;
}

/** What an automatic mock of the v1 module replaced, as members of an object. */
function automocked(project: Project, mock: Mock): string[] | undefined {
  const { runner, call, module, destinations } = mock;
  const owner = project.packageOf(fileOf(call));
  const vitest = versionOrRangeOf(project, owner, 'vitest') ?? '*';
  const isUsed = (name: string): boolean =>
    [...moduleGraphOf(project).reach(fileOf(call))].some((file) => project.texts.get(file)?.includes(name));
  const names = [...routesOf(module)]
    .filter(([key, { isType }]) => !isType && isUsed(key))
    .map(([key]) => destinationOf(project, call, module, key));
  if (
    (runner !== 'jest' && !semver.intersects(vitest, '>=3.2.0')) ||
    names.some((to) => to && to.module !== destinations[0])
  )
    return undefined;
  const from = quoted(styleAt(call), destinations[0]!);
  const type = inTypeScript(call) ? `<typeof import(${from})>` : '';
  const mocked =
    runner === 'jest'
      ? `jest.createMockFromModule${type}(${from})`
      : `${runner}.mockObject({ ...(await ${runner}.importActual${type}(${from})) })`;
  return names.flatMap((to) => (to ? `${to.name}: ${mocked}.${to.name}` : []));
}

const newKeyOf = (project: Project, { call, module }: Mock, member: ts.Node): string | undefined => {
  const name = destinationOf(project, call, module, keyOf(member) ?? '')?.name;
  return name === keyOf(member) ? undefined : name;
};

/** The members of a mock that can move into another's factory. */
function movableMembers(project: Project, mock: Mock): string[] | undefined {
  const { call, factory, exported } = mock;
  if (call.arguments.length === 1) return automocked(project, mock);
  if (!factory || !exported || (ts.isBlock(factory.body) && factory.body.statements.length > 1)) return undefined;
  if (exported.properties.some((member) => ts.isSpreadAssignment(member) || newKeyOf(project, mock, member)))
    return undefined;
  const dedent = (member: ts.Node): string =>
    /`/.test(member.getText()) ? member.getText() : member.getText().replaceAll(`\n${indentOf(member)}`, '\n');
  return exported.properties.map(dedent);
}

/** `imported` is the name of the real module, where the runner has no way to load it. */
function merge(project: Project, mocks: Mock[], imported?: string): Edit[] | undefined {
  const target =
    mocks.find((mock) => !movableMembers(project, mock)) ?? mocks.find(({ exported }) => exported) ?? mocks[0]!;
  const merged = mocks.filter((mock) => mock !== target);
  const added = [...(target.call.arguments.length === 1 ? [target] : []), ...merged].map((mock) =>
    movableMembers(project, mock),
  );
  if (
    added.includes(undefined) ||
    (target.call.arguments.length > 1 && !target.exported) ||
    merged.some(({ call }) => !ts.isExpressionStatement(call.parent))
  )
    return undefined;

  const { call, factory, exported, runner } = target;
  const members = added.flatMap((list) => list!);
  const edits = [replaceString(target.specifier, target.destinations[0]!)];
  for (const { call: mergedCall } of merged) {
    const outside = commentsWithin(mergedCall.parent).some(
      (comment) => !members.some((member) => member.includes(comment)),
    );
    edits.push(
      outside
        ? removeStatement(mergedCall.parent)
        : removeRange(mergedCall, mergedCall.parent.getStart(), mergedCall.parent.end),
    );
  }
  const prefix = runner === 'jest' || imported ? '' : 'async ';
  const actual = imported ?? actualOf(target);
  if (!factory || !exported) {
    const [line, { indent, trailingComma }] = [`\n${indentOf(call)}`, styleAt(call)];
    const list = [`...${actual}`, ...members].map((member) => line + indent + member).join(',');
    return [...edits, insertAt(call, call.arguments[0]!.end, `, ${prefix}() => ({${list}${trailingComma}${line}})`)];
  }
  const [first] = exported.properties;
  if (
    !/importOriginal|(import|require)Actual/.test(factory.getText()) ||
    !exported.properties.some(ts.isSpreadAssignment)
  ) {
    edits.push(
      first
        ? insertAt(first, first.getStart(), `...${actual},${startsLine(first) ? `\n${indentOf(first)}` : ' '}`)
        : insertAt(exported, exported.getStart() + 1, ` ...${actual}${members.length > 0 ? ',' : ' '}`),
    );
    if (!hasModifier(factory, ts.SyntaxKind.AsyncKeyword)) edits.push(insertAt(factory, factory.getStart(), prefix));
  }
  for (const member of exported.properties)
    if (newKeyOf(project, target, member)) edits.push(renameKey(member, newKeyOf(project, target, member)!));
  return [...edits, ...(members.length > 0 ? appendMembers(exported, exported.properties, members) : [])];
}

/** Bun has the `vi.mock` of Vitest and the `jest.mock` of Jest, but no way to load the real module within one. */
function isRunByBun(project: Project, near: ts.Node): boolean {
  const scripts = project.packageOf(fileOf(near)).manifest['scripts'] as Record<string, unknown> | undefined;
  return /\bbun test\b/.test(String(scripts?.['test']));
}

/** Bun does not hoist a mock, so an import at the top of the file gets the real module first. */
function mergeForBun(project: Project, mocks: Mock[]): Edit[] | undefined {
  const [
    {
      call,
      destinations: [destination],
    },
  ] = mocks as [Mock];
  const source = call.getSourceFile();
  const lastImport = source.statements.findLast(ts.isImportDeclaration);
  const hasOthers = loadsOf(source).some(
    (load) =>
      load.kind === 'mock' &&
      isV1(load.module) &&
      !mocks.some(({ node }) => node === load.node) &&
      describe(project, load).destinations.includes(destination),
  );
  if (
    !lastImport ||
    hasOthers ||
    mocks.some(({ factory }) => factory?.parameters.length !== 0 || /Actual/.test(factory.getText()))
  )
    return undefined;
  const [name, style] = [
    freeName(
      source,
      `actual${basename(destination!).replace(/(?:^|-)(\w)/g, (_, first: string) => first.toUpperCase())}`,
    ),
    styleAt(call),
  ];
  const edits = merge(project, mocks, name);
  const statement = `\nimport * as ${name} from ${quoted(style, destination!)}${style.semicolon}`;
  return edits && [...edits, insertAt(source, endWithComments(lastImport), statement)];
}

function migrate(project: Project, mocks: Mock[]): Observation[] {
  const [{ specifier, method, destinations, runner, call }] = mocks as [Mock];
  const [destination] = destinations;
  const repoint = mocks.map((mock) => replaceString(mock.specifier, destination ?? mock.module));
  const isWhole = destination !== undefined && mocks.every((mock) => mock.destinations.length === 1);
  const leavesRealCode =
    /unmock|dontMock/i.test(method) ||
    (call.arguments[1] && ts.isObjectLiteralExpression(call.arguments[1]) && /^(vi|vitest)$/.test(runner));
  const fix = !isWhole
    ? undefined
    : leavesRealCode || (destination.endsWith('/stdio') && call.arguments.length === 1)
      ? repoint
      : isRunByBun(project, call)
        ? mergeForBun(project, mocks)
        : /^(vi|vitest|jest)$/.test(runner)
          ? merge(project, mocks)
          : undefined;
  const renames = mocks.map((mock) =>
    mock.factory?.parameters.length ? renamesFor(project, mock, destination ?? '') : [],
  );
  if (fix && !renames.includes(undefined))
    return [fixed(specifier, MESSAGES.mock(destination!), [...fix, ...renames.flatMap((edits) => edits!)])];
  return mocks.map((mock) => manual(mock.specifier, MESSAGES['unclear-mock'](mock.module)));
}

export const mocks: Migration = {
  id: 'mocks',
  after: ['frameworks'],
  role: 'needed',
  messages: MESSAGES,
  run(project) {
    return moduleGraphOf(project).sources.flatMap((source) => {
      const found = loadsOf(source)
        .filter(({ kind, module }) => kind === 'mock' && isV1(module))
        .map((load) => describe(project, load));
      const keyOfMock = ({ call, method, destinations }: Mock): string =>
        `${call.parent.parent.pos} ${method} ${destinations.length === 1 && destinations[0] ? destinations[0] : call.pos}`;
      return [...groupBy(found, keyOfMock).values()].flatMap((group) => migrate(project, group));
    });
  },
};
