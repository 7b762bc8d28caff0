// The flags, variables and paths that a program's own code names for choosing a transport and a port.
import { unique } from '../../engine/collections.js';
import { ts } from '../../engine/syntax/compiler.js';
import { descendants, isAccess, keyOf, methodCall } from '../../engine/syntax/nodes.js';
import { ingredientsOf, operandsOf, textPartsOf } from '../../analysis/ingredients.js';
import { constantTextOf } from '../../analysis/sources.js';
import type { Program } from '../program.js';

export type TransportName = 'stdio' | 'http' | 'sse';

export interface Switch {
  args: string[];
  env: Record<string, string>;
}

export interface Switches {
  /** What may select each transport, the likeliest first. */
  byTransport: Record<TransportName, Switch[]>;
  portFlag: string | undefined;
  portVariables: string[];
}

const SPELLINGS: Record<TransportName, string> = {
  stdio: 'stdio',
  http: 'streamable[-_]?http|http[-_]?stream(able)?|streamable|http',
  sse: 'sse',
};

const TRANSPORT_FLAGS = ['transport', 'transport-type', 'mode'];
const TRANSPORT_VARIABLE = /^([A-Z\d]+_)*(TRANSPORT(_TYPE|_MODE)?|MCP_MODE)$|^(SERVER_|RUN_)?MODE$/;
const PORT_VARIABLE = /^((MCP|HTTP|SSE|SERVER)_)*PORT$|_MCP_PORT$/;

/** The keys that are read or declared. A variable of the environment is one, however the code gets at it. */
const keysIn = (nodes: readonly ts.Node[]): string[] =>
  unique(
    nodes.flatMap((node) => {
      if (ts.isStringLiteralLike(node)) return node.text;
      return isAccess(node) || ts.isBindingElement(node) || ts.isPropertyAssignment(node) ? (keyOf(node) ?? []) : [];
    }),
  );

/** A flag is written out, or is an option of `parseArgs` or yargs. */
const flagsIn = (nodes: readonly ts.Node[]): string[] =>
  nodes.flatMap((node) => {
    if (ts.isStringLiteralLike(node)) return /^(?:-\w,? )?--([\w-]+)(?:$|[ =])/.exec(node.text)?.[1] ?? [];
    const method = methodCall(node);
    const [name] = method?.name === 'option' ? method.call.arguments : [];
    if (name && ts.isStringLiteralLike(name)) return name.text;
    const isOption =
      ts.isPropertyAssignment(node) &&
      ts.isObjectLiteralExpression(node.initializer) &&
      /\btype: ['"](string|boolean|number)['"]/.test(node.initializer.getText()) &&
      /\b(parseArgs|yargs|meow)\b/.test(node.getSourceFile().text);
    return isOption ? (keyOf(node) ?? []) : [];
  });

function portVariablesOf(program: Program, nodes: readonly ts.Node[]): string[] {
  const ports = nodes.flatMap((node) => {
    const method = methodCall(node);
    return method?.name === 'listen' ? method.call.arguments.slice(0, 1) : [];
  });
  return unique([
    'PORT',
    ...keysIn(nodes).filter((key) => PORT_VARIABLE.test(key)),
    ...keysIn(ingredientsOf(program, ports, operandsOf)).filter((key) => /^[A-Z\d_]+_PORT$/.test(key)),
  ]);
}

export function switchesOf(program: Program, sources: readonly ts.SourceFile[]): Switches {
  const nodes = sources.flatMap((source) => descendants(source));
  const [keys, flags] = [keysIn(nodes), unique(flagsIn(nodes))];
  const texts = unique(nodes.filter(ts.isStringLiteralLike).map(({ text }) => text));
  const variables = keys.filter((key) => TRANSPORT_VARIABLE.test(key));
  const transportFlag = TRANSPORT_FLAGS.find((name) => flags.includes(name));
  const hasSubcommands = sources.some(({ text }) => /\bargv(\[2\]|\.slice\(2\))|\.command\(/.test(text));
  const withArgs = (...args: string[]): Switch => ({ args, env: {} });
  const withEnv = (names: readonly string[], value: string): Switch[] =>
    names.length > 0 ? [{ args: [], env: Object.fromEntries(names.map((name) => [name, value])) }] : [];

  const choosing = (spelling: string): Switch[] => {
    const isName = (text: string): boolean => new RegExp(`^(${spelling})$`, 'i').test(text);
    const toggle = new RegExp(`^(([A-Z]+_)?MCP_)?(USE_|ENABLE_)?(${spelling.toUpperCase()})(_MODE|_ENABLED)?$`);
    // `http` is also the name of a module and of a scheme, so any other spelling is likelier.
    const values = texts.filter(isName).sort((a, b) => b.length - a.length);
    return [
      ...flags.filter(isName).map((flag) => withArgs(`--${flag}`)),
      ...values.flatMap((value) => [
        ...(transportFlag ? [withArgs(`--${transportFlag}`, value)] : []),
        ...withEnv(variables, value),
      ]),
      ...withEnv(
        keys.filter((key) => toggle.test(key)),
        'true',
      ),
      ...(hasSubcommands ? values.map((value) => withArgs(value)) : []),
    ];
  };
  return {
    byTransport: { stdio: choosing(SPELLINGS.stdio), http: choosing(SPELLINGS.http), sse: choosing(SPELLINGS.sse) },
    portFlag: ['--http-port', '--port'].find((flag) => flags.includes(flag.slice(2))),
    portVariables: portVariablesOf(program, nodes),
  };
}

/** The paths of the routes and the tests of the URL that a node is inside. */
function pathsAround(program: Program, node: ts.Node): string[] {
  const pathOf = (given: ts.Node | undefined): string[] => {
    const parts = given && ts.isArrayLiteralExpression(given) ? given.elements : given ? [given] : [];
    return parts.flatMap((part) => constantTextOf(program, part) ?? defaultOf(part) ?? []);
  };
  const defaultOf = (setting: ts.Node): string | undefined =>
    ingredientsOf(program, [setting], (part) => (ts.isTemplateExpression(part) ? [] : textPartsOf(part))).find(
      ts.isStringLiteralLike,
    )?.text;
  const found: string[] = [];
  for (let at = node; at.parent; at = at.parent) {
    const { parent } = at;
    const route = methodCall(parent);
    if (route && /^(all|get|post|use)$/.test(route.name)) found.push(...pathOf(route.call.arguments[0]));
    if (ts.isCaseClause(parent)) found.push(...pathOf(parent.expression));
    if (ts.isIfStatement(parent) && parent.thenStatement === at)
      found.push(
        ...descendants(parent.expression).flatMap((part) => (ts.isBinaryExpression(part) ? pathOf(part.right) : [])),
      );
  }
  return found;
}

/** Any other route might act on a request that is meant for MCP. `steps` are the calls that lead to a transport. */
export function routesOf(program: Program, steps: readonly ts.Node[], sources: readonly ts.SourceFile[]): string[] {
  const named = sources
    .flatMap((source) => descendants(source).filter(ts.isStringLiteralLike))
    .map(({ text }) => text)
    .filter((text) => /\/(mcp|sse)$/.test(text) && !text.includes('.well-known'));
  return unique([...steps.flatMap((step) => pathsAround(program, step)), ...named]).filter((path) =>
    /^\/(?!\/)[\w./-]*$/.test(path),
  );
}
