// The edits that serve an `McpAgent` without its Durable Object.
import semver from 'semver';
import { calleesOf, eagerNodesOf } from '../../src/mcp/call-graph.js';
import { isAsync } from '../../src/analysis/downlevel.js';
import { baseOf, membersOf, type Agent } from './facts/agents.js';
import { releaseOf } from '../../src/mcp/sdk/framework-releases.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import type { Program } from '../../src/mcp/program.js';
import { AGENTS } from '../../src/mcp/sdk/frameworks.js';
import type { Edit } from '../../src/engine/edits.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import type { ImportRequest } from '../../src/engine/syntax/imports.js';
import { descendants, fileOf, inTypeScript, keyOf } from '../../src/engine/syntax/nodes.js';
import { endWithComments, insertAt, replace, replaceRange } from '../../src/engine/syntax/rewrite.js';
import { indentOf, lineStartAt, styleAt } from '../../src/engine/syntax/style.js';
import type { Fix } from '../../src/engine/transform.js';

/** From about this release on, `env` had the type that Wrangler generates, unless the class named another. */
const FIRST_TYPED_ENV = '0.2.0';
const GENERATED_ENV = 'Cloudflare.Env';

/** A class that names no type for `env`, and relies on the one that `McpAgent` gave it. */
function needsEnvType(program: Program, base: ts.ExpressionWithTypeArguments, agents: readonly Agent[]): boolean {
  const { flow, project } = program;
  const selves = agents.map(({ node }) => flow.madeBy(node, 'instance'));
  return (
    inTypeScript(base) &&
    !base.typeArguments &&
    semver.intersects(releaseOf(project, fileOf(base), AGENTS), `>=${FIRST_TYPED_ENV}`) &&
    program.readsOf('env').some(({ receiver }) => selves.some((self) => receiver.values.has(self)))
  );
}

/** A mention of `McpAgent` names the helper that replaces it. `agents` are the classes that extend it there. */
export function renamedBase(program: Program, mention: ts.Node, agents: readonly Agent[]): Fix {
  const servesSse = agents.some(({ routes }) => routes.some(({ isSse }) => isSse));
  const { parent } = mention;
  const isBase = ts.isExpressionWithTypeArguments(parent);
  const helper = requestHelper(program.project, mention, servesSse ? 'SseAgent' : 'StatelessAgent', !isBase);
  const env = isBase && needsEnvType(program, parent, agents) ? `<${GENERATED_ENV}>` : '';
  return [helper, replace(mention, helper.local + env)];
}

/** A constructor is now handed the context of the request. */
export function retypedContext(program: Program, { members }: ts.ClassLikeDeclaration): Fix {
  const type = members.find(ts.isConstructorDeclaration)?.parameters[0]?.type;
  if (!type) return [];
  const helper = requestHelper(program.project, type, 'WorkerContext', true);
  return [helper, replace(type, helper.local)];
}

/** A route has a looser type now. If that fixes an error that the line above expects, the expectation would fail. */
export function withoutExpectedError(route: ts.Node): Edit[] {
  const { text } = route.getSourceFile();
  const lineStart = lineStartAt(text, route.getStart());
  const above = lineStartAt(text, Math.max(0, lineStart - 1));
  const found = /(?<=^\s*\/[/*]\s*)@ts-expect-error/.exec(text.slice(above, lineStart));
  return found ? [replaceRange(route, above + found.index, above + found.index + found[0].length, '@ts-ignore')] : [];
}

/** `McpAgent` took the promise of a server too. */
function mayBePromise(program: Program, agent: Agent): boolean {
  const members = membersOf(agent).filter((member) => keyOf(member) === 'server');
  const types = members.flatMap((member) => (member as ts.PropertyDeclaration).type ?? []);
  const parts = [...members.flatMap(eagerNodesOf), ...types.flatMap((type) => descendants(type))];
  return (
    parts.some((part) => ts.isIdentifier(part) && /Promise$|^then$/.test(part.text)) ||
    calleesOf(program, parts).some(isAsync)
  );
}

/** The type of the constructor's second parameter, in words that the class's file understands. */
function envTypeOf(program: Program, agent: Agent): string | undefined {
  const { node, lineage } = agent;
  const base = baseOf(node)!;
  const own = node.members.find(ts.isConstructorDeclaration)?.parameters[1]?.type;
  if (own) return own.getText();
  if (lineage.length > 1 || node.typeParameters) return `ConstructorParameters<typeof ${keyOf(node) ?? 'this'}>[1]`;
  return base.typeArguments?.[0]?.getText() ?? (needsEnvType(program, base, [agent]) ? GENERATED_ENV : undefined);
}

/** Gives the class the `serve` that it inherited, so that no route has to change. */
export function withServe(program: Program, agent: Agent, createHandler: ImportRequest): Fix {
  const { node } = agent;
  const { indent, semicolon: end, trailingComma } = styleAt(node);
  const route = requestHelper(program.project, node, 'workerRoute');
  const options = inTypeScript(node) ? requestHelper(program.project, node, 'RouteOptions', true) : undefined;
  const name = keyOf(node) ?? 'this';
  const env = options && envTypeOf(program, agent);
  const taken = membersOf(agent).find(ts.isConstructorDeclaration)?.parameters;
  const given = ['ctx', 'env'].slice(0, taken?.some(({ dotDotDotToken }) => dotDotDotToken) ? 2 : taken?.length);
  const lines: [number, string][] = [
    [0, `static serve(${options ? `path: string, options?: ${options.local}` : 'path, options'}) {`],
    [1, `return ${route.local}(path, options, (${given.join(', ')}${env && given[1] ? `: ${env}` : ''}) =>`],
    [2, `${createHandler.local}(async () => {`],
    [3, `const agent = new ${name}(${given.join(', ')})${end}`],
    [3, `await agent.init()${end}`],
    [3, `return ${mayBePromise(program, agent) ? 'await ' : ''}agent.server${end}`],
    [2, `})${trailingComma}`],
    [1, `)${end}`],
    [0, '}'],
  ];
  const text = lines.map(([depth, line]) => `\n${indentOf(node)}${indent.repeat(depth + 1)}${line}`).join('');
  const last = node.members.at(-1);
  const edit = last
    ? insertAt(node, endWithComments(last), `\n${text}`)
    : insertAt(node, node.end - 1, `${text}\n${indentOf(node)}`);
  return [route, createHandler, ...(options ? [options] : []), edit];
}
