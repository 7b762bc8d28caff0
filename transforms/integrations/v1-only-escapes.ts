// The routes by which a server or a client of SDK v1 reaches code that is not read.
import { builtinModules } from 'node:module';
import { GLOBAL, type Value } from '../../src/analysis/flow/cells.js';
import { loadsOf } from '../../src/analysis/loads.js';
import { lockfileIn } from '../../src/analysis/package-managers.js';
import { memoize, searchFor } from '../../src/engine/collections.js';
import { packageNameOf } from '../../src/engine/manifest.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { fileOf, isAccess, isAssignment, methodCall, unwrap, type Invocation } from '../../src/engine/syntax/nodes.js';
import { HELPERS } from '../../src/mcp/helper-module.js';
import type { Program } from '../../src/mcp/program.js';
import { APPS_SERVER, appMethodOf } from '../../src/mcp/sdk/ext-apps.js';
import { isFrameworkOnV1, othersNeedV1 } from '../../src/mcp/sdk/framework-releases.js';
import { hostNameOf, isHost } from '../../src/mcp/sdk/frameworks.js';
import { isServer, isV1Object } from '../../src/mcp/sdk/roles.js';
import { isSdk, isV1 } from '../../src/mcp/sdk/routes.js';
import { isTelemetry } from '../../src/mcp/sdk/telemetry.js';
import { mayServeMcp } from '../../src/mcp/sdk/uses-mcp.js';
import { isMcpToTool } from './facts/genai.js';
import type { Found } from './v1-only-members.js';
import { MESSAGES } from './v1-only-messages.js';

const NAMES_MCP = /mcp|modelcontext|smithery/i;

/** Well-known packages that only keep a value, log it or hand it back. */
const PASS_THROUGH_PACKAGES = new RegExp(
  `^(${[
    'commander|yargs|cac|citty|meow|sade|clipanion|@commander-js/.*|@oclif/.*|@stricli/.*|@clack/.*|ora',
    'express|fastify|fastify-plugin|@fastify/.*|hono|@hono/node-server|koa|@koa/.*|h3|elysia|next|cors|ws|electron|vscode',
    'lodash.*|es-toolkit|ramda|remeda|memoize.*|once|onetime|p-.*|async-.*|.*lru.*|node-cache|rxjs|effect|neverthrow|zod',
    'pino.*|winston|bunyan|debug|consola|loglevel|@logtape/.*|@opentelemetry/api|@sentry/.*',
    'awilix|inversify|tsyringe|typedi|@nestjs/(common|core)|react|vue|svelte|signal-exit|.*exit-hook',
  ].join('|')})$`,
);

function isOtherPackage(value: Value): boolean {
  const { kind, module = GLOBAL } = value;
  const isOurs =
    /McpHandler$/.test(hostNameOf(value) ?? '') ||
    isTelemetry(value) ||
    isMcpToTool(value) ||
    appMethodOf(value) !== undefined ||
    [GLOBAL, HELPERS].includes(module) ||
    isSdk(module) ||
    /^(node:|\.|\()/.test(module) ||
    builtinModules.includes(module);
  return (kind === 'external' || kind === 'opaque') && !isOurs;
}

/** Instrumentation is given a whole module, and patches the classes in it. */
const isOfV1 = (value: Value): boolean =>
  isV1Object(value) || (value.kind === 'external' && isV1(value.module) && value.path.length === 0);

/** Whether the package may do anything with an object of the SDK that it is not handed directly. */
function mayUseSdk({ project }: Program, at: ts.Node, name: string): boolean {
  if (NAMES_MCP.test(name)) return true;
  if (PASS_THROUGH_PACKAGES.test(name)) return false;
  const lockfile = lockfileIn(project, project.packageOf(fileOf(at)).installRoot);
  const bundlesSdk = (isAccess(at) || ts.isIdentifier(at)) && NAMES_MCP.test(at.getText());
  return bundlesSdk || !lockfile?.includes(name) || othersNeedV1(lockfile);
}

const searchForV1 = ({ flow }: Program, knowsMcp: boolean): ((seeds: Value[]) => boolean) =>
  searchFor<Value>(
    (value) => isOfV1(value) && (isServer(value) || knowsMcp),
    (value) => {
      if (value.kind === 'function') return flow.lineageOf(flow.slot('returns', value.node!));
      if (value.kind === 'class') return flow.lineageOf(flow.slot('this', value.node!));
      // Any object of the application may have the server in some field.
      const isOpen = ['object', 'list', 'map'].includes(value.kind) || (value.kind === 'instance' && knowsMcp);
      return isOpen ? flow.lineageOf(value.contents) : [];
    },
  );

const searchesOf = memoize((program: Program) => ({
  byMcpPackage: searchForV1(program, true),
  byOther: searchForV1(program, false),
}));

/** Whether a package finds an SDK object in a value: in its members, or in what its functions return. */
function leadsToV1(program: Program, source: ts.Node, name: string): boolean {
  const search = searchesOf(program)[NAMES_MCP.test(name) ? 'byMcpPackage' : 'byOther'];
  return search(program.flow.lineageOf(ts.isSpreadElement(source) ? source.expression : source));
}

/** The specifiers whose code is not there. A file that cannot be read has a finding of its own if it shows MCP code. */
const absentModulesOf = memoize(({ project, graph }: Program): Set<string> => {
  const isAccountedFor = (file: string): boolean =>
    mayServeMcp(project.unreadable.get(file)?.text ?? '') || !project.unreadable.has(file);
  return new Set(
    graph.sdkSources
      .flatMap(loadsOf)
      .filter((load) => !graph.isTest(fileOf(load.node)) && !graph.targetsOf(load).some(isAccountedFor))
      .flatMap(({ module }) => (module === undefined ? '(computed)' : module.startsWith('.') ? module : [])),
  );
});

function toAbsentModule(program: Program, call: Invocation): Found[] {
  const { flow } = program;
  const absent = flow.valuesOf(call.expression).find(({ module = '' }) => absentModulesOf(program).has(module));
  const handed = absent && call.arguments?.find((argument) => leadsToV1(program, argument, ''));
  return handed
    ? [[handed, MESSAGES['handed-to-unread'](handed, absent.module!.startsWith('.') ? absent.module : undefined)]]
    : [];
}

function inCall(program: Program, call: Invocation): Found[] {
  const { flow } = program;
  const given = call.arguments ?? [];
  const isSuper = call.expression.kind === ts.SyntaxKind.SuperKeyword;
  const callees = isSuper ? basesOf(program, ts.findAncestor(call, ts.isClassLike)!) : flow.valuesOf(call.expression);
  const other = callees.find(isOtherPackage);
  // What a dependency-injection container gives back is the project's own.
  const isOwnMethod = other?.kind === 'opaque' && program.declaresMethod(methodCall(call)?.name ?? '');
  if (isOwnMethod || flow.callees.has(call)) return [];
  if (!other) return toAbsentModule(program, call);
  const name = packageNameOf(other.module!);
  if (
    /^(register(Tool|Prompt|Resource)|setRequestHandler)$/.test(methodCall(call)?.name ?? '') &&
    given.length > 1 &&
    !program.withRole(call.expression, 'member').length
  )
    return [[call.expression, MESSAGES['foreign-server'](call.expression, name)]];
  // `inLoads` reports the framework itself.
  if (
    !isHost(other.module) &&
    other.module !== APPS_SERVER &&
    isFrameworkOnV1(program.project, fileOf(call), other.module)
  )
    return [];
  const handed = given.find((argument) => flow.lineageOf(argument).some(isOfV1));
  if (handed && name === 'fastify' && /^decorate(Request|Reply)?$/.test(methodCall(call)?.name ?? ''))
    return [[handed, MESSAGES.decorator(handed)]];
  if (handed) return [[handed, MESSAGES['handed-to-package'](handed, name)]];
  const holder =
    isFollowed(program, other, call.expression) && given.find((argument) => leadsToV1(program, argument, name));
  return holder ? [[holder, MESSAGES['handed-to-package'](holder, name)]] : [];
}

/** The `frameworks` transform sees to the hosts, and `inLoads` to any other framework on v1. */
const isFollowed = (program: Program, { module }: Value, at: ts.Node): boolean =>
  !isHost(module) &&
  !isFrameworkOnV1(program.project, fileOf(at), module) &&
  mayUseSdk(program, at, packageNameOf(module!));

const basesOf = ({ flow }: Program, { heritageClauses }: ts.ClassLikeDeclaration): Value[] =>
  (heritageClauses ?? [])
    .filter(({ token }) => token === ts.SyntaxKind.ExtendsKeyword)
    .flatMap(({ types }) => types.flatMap(({ expression }) => flow.lineageOf(expression)));

/** `host.server = server`, and a class that extends one of another package, which may read any of its members. */
function inMembers(program: Program, node: ts.Node): Found[] {
  const { flow } = program;
  const target = isAssignment(node) ? unwrap(node.left) : undefined;
  const isMember =
    (ts.isMethodDeclaration(node) || ts.isGetAccessor(node) || ts.isPropertyDeclaration(node)) &&
    ts.isClassLike(node.parent);
  const owners = isMember
    ? basesOf(program, node.parent)
    : target && isAccess(target)
      ? flow.lineageOf(target.expression)
      : [];
  const other = owners.find(isOtherPackage);
  if (!other || program.inTest(node) || !isFollowed(program, other, node)) return [];
  const name = packageNameOf(other.module!);
  const value = isAssignment(node) ? node.right : ts.isPropertyDeclaration(node) ? node.initializer : undefined;
  const isGiven = value
    ? leadsToV1(program, value, name)
    : ts.isFunctionLike(node) && flow.lineageOf(flow.slot('returns', node)).some(isV1Object);
  return isGiven ? [[node, MESSAGES['reached-by-package'](name)]] : [];
}

/** A command line tool that loads the project's entry, and serves what its default export returns. */
function inHostedExport(program: Program, source: ts.SourceFile): Found[] {
  const { project, flow } = program;
  const { manifest } = project.packageOf(source.fileName);
  if (!/\b(smithery|@smithery\/cli\S*) (build|dev)\b/.test(JSON.stringify(manifest['scripts'] ?? {}))) return [];
  const isEntry =
    typeof manifest['module'] === 'string' && source.fileName.endsWith(manifest['module'].replace(/^\.?\/?/, '/'));
  const exported = isEntry ? flow.functionsOf(flow.member(flow.madeBy(source, 'module'), 'default')) : [];
  return exported
    .filter((factory) => flow.lineageOf(flow.slot('returns', factory)).some(isV1Object))
    .map((factory) => [factory.name ?? factory, MESSAGES['reached-by-package']('@smithery/cli')]);
}

export const escapes = (program: Program): Found[] => [
  ...program.invocations.flatMap((call) => (program.inTest(call) ? [] : inCall(program, call))),
  ...program.nodes.flatMap((node) =>
    ts.isSourceFile(node) ? inHostedExport(program, node) : inMembers(program, node),
  ),
];
