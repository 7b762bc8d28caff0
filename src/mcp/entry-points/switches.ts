// The flags, variables and paths that a program's own code names for choosing a transport and a port.
import { unique } from '../../engine/collections.js';
import { ts } from '../../engine/syntax/compiler.js';
import { descendants, isAccess, keyOf, literalText, methodCall, unwrap } from '../../engine/syntax/nodes.js';
import { ingredientsOf, operandsOf, textPartsOf } from '../../analysis/ingredients.js';
import { constantTextOf, startsOf } from '../../analysis/sources.js';
import type { Program } from '../program.js';

export type TransportName = 'stdio' | 'http' | 'sse';

export interface Switch {
  args: string[];
  env: Record<string, string>;
}

export interface Switches {
  /** What may select each transport, the likeliest first. */
  byTransport: Record<TransportName, Switch[]>;
  /** It ends in `=` if its value has to follow in the same argument. */
  portFlag: string | undefined;
  portVariables: string[];
}

const SPELLINGS: Record<TransportName, string> = {
  stdio: 'stdio',
  http: 'streamable[-_]?http|http[-_]?stream(able)?|streamable|http',
  sse: 'sse',
};

const TRANSPORT_FLAGS = ['transport', 'transport-type', 'mode', 'protocol'];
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
      /\btype: ['"]?(string|boolean|number)\b/i.test(node.initializer.getText()) &&
      /\b(parseArgs|yargs|meow|cleye|citty)\b/.test(node.getSourceFile().text);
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

/** The variable of the environment that a node reads. */
export function variableOf(node: ts.Node): string | undefined {
  const from = isAccess(node)
    ? node.expression
    : ts.isBindingElement(node) && ts.isVariableDeclaration(node.parent.parent)
      ? node.parent.parent.initializer
      : undefined;
  return from?.getText() === 'process.env' ? keyOf(node) : undefined;
}

/** The settings of the environment that a condition asks for, as in `process.env.REMOTE === 'true'`. */
function settingsIn(program: Program, condition: ts.Node): Switch['env'][] {
  const node = unwrap(condition);
  const variable = variableOf(node);
  if (variable !== undefined)
    return variable.endsWith('PORT') && !variable.endsWith('TRANSPORT') ? [] : [{ [variable]: 'true' }];
  if (!ts.isBinaryExpression(node)) return [];
  const { left, right } = node;
  const operator = node.operatorToken.getText();
  if (operator === '||' || operator === '&&') return [left, right].flatMap((part) => settingsIn(program, part));
  const value = /^===?$/.test(operator) ? literalText(right) : undefined;
  if (value === undefined) return [];
  return ingredientsOf(program, [left], textPartsOf)
    .flatMap((part) => variableOf(part) ?? [])
    .map((name) => ({ [name]: value }));
}

/** The conditions of the `if` statements whose first branch a node is in. */
export function conditionsAround(node: ts.Node): ts.Node[] {
  const { parent } = node;
  if (!parent) return [];
  const isThen = ts.isIfStatement(parent) && parent.thenStatement === node;
  return [...(isThen ? [parent.expression] : []), ...conditionsAround(parent)];
}

function settingsAround(program: Program, steps: readonly ts.Node[]): Switch[] {
  const conditions = unique(steps.flatMap(conditionsAround));
  // A constant stands for the comparison that it holds.
  const comparisons = conditions
    .flatMap((condition) => descendants(condition).filter(ts.isIdentifier))
    .flatMap((name) => startsOf(program, name, ts.isBinaryExpression).filter(ts.isBinaryExpression));
  return [...conditions, ...comparisons].flatMap((test) => settingsIn(program, test)).map((env) => ({ args: [], env }));
}

/** `stepsTo` gives the calls that lead to a transport. */
export function switchesOf(
  program: Program,
  sources: readonly ts.SourceFile[],
  stepsTo: (transport: TransportName) => ts.Node[],
): Switches {
  const nodes = sources.flatMap((source) => descendants(source));
  const [keys, flags] = [keysIn(nodes), unique(flagsIn(nodes))];
  const texts = unique(nodes.filter(ts.isStringLiteralLike).map(({ text }) => text));
  const variables = keys.filter((key) => TRANSPORT_VARIABLE.test(key) && !/SSE|HTTP|STDIO/.test(key));
  const flagAmong = (names: readonly string[]): string | undefined => {
    const name = names.find((wanted) => flags.includes(wanted));
    return name && (texts.some((text) => text.startsWith(`--${name}=`)) ? `--${name}=` : `--${name}`);
  };
  const transportFlag = flagAmong(TRANSPORT_FLAGS);
  const hasSubcommands = sources.some(({ text }) => /\bargv(\[2\]|\.slice\(2\))|\.command\(/.test(text));
  const withArgs = (...args: string[]): Switch => ({ args, env: {} });
  const withEnv = (names: readonly string[], value: string): Switch[] =>
    names.length > 0 ? [{ args: [], env: Object.fromEntries(names.map((name) => [name, value])) }] : [];

  const choosing = (transport: TransportName): Switch[] => {
    const spelling = SPELLINGS[transport];
    const isName = (text: string): boolean => new RegExp(`^(${spelling})$`, 'i').test(text);
    const toggle = new RegExp(`^(([A-Z]+_)?MCP_)?(USE_|ENABLE_)?(${spelling.toUpperCase()})(_MODE|_ENABLED)?$`);
    // `http` is also the name of a module and of a scheme, so any other spelling is likelier.
    const values = texts.filter(isName).sort((a, b) => b.length - a.length);
    const found = [
      ...flags.filter(isName).map((flag) => withArgs(`--${flag}`)),
      ...settingsAround(program, stepsTo(transport)),
      ...values.flatMap((value) => [
        ...(transportFlag
          ? [withArgs(...(transportFlag.endsWith('=') ? [transportFlag + value] : [transportFlag, value]))]
          : []),
        ...withEnv(variables, value),
      ]),
      ...withEnv(
        keys.filter((key) => toggle.test(key)),
        'true',
      ),
      ...(hasSubcommands ? values.map((value) => withArgs(value)) : []),
    ];
    return [...new Map(found.map((chosen) => [JSON.stringify(chosen), chosen])).values()];
  };
  return {
    byTransport: { stdio: choosing('stdio'), http: choosing('http'), sse: choosing('sse') },
    portFlag: flagAmong(['http-port', 'port']),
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
    if (route && route.call.expression !== at && /^(all|get|post|use)$/.test(route.name))
      found.push(...pathOf(route.call.arguments[0]));
    if (ts.isCaseClause(parent)) found.push(...pathOf(parent.expression));
  }
  const comparisons = conditionsAround(node).flatMap((condition) =>
    descendants(condition).filter(ts.isBinaryExpression),
  );
  return [...found, ...comparisons.flatMap(({ right }) => pathOf(right))];
}

/** The paths that may serve MCP. Probing any other route could have side effects. `steps` are the calls that lead to a transport. */
export function httpPathsOf(program: Program, steps: readonly ts.Node[], sources: readonly ts.SourceFile[]): string[] {
  const named = sources
    .flatMap((source) => descendants(source).filter(ts.isStringLiteralLike))
    .map(({ text }) => text)
    .filter((text) => /\/(mcp|sse)$/.test(text) && !text.includes('.well-known'));
  return unique([...steps.flatMap((step) => pathsAround(program, step)), ...named]).filter((path) =>
    /^\/(?!\/)[\w./-]*$/.test(path),
  );
}
