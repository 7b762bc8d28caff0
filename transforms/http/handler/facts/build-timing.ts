// When the server of a request is built: by a handler that all requests share, by one of its own, or before that.
import { providersOf } from '../../../../src/analysis/versions.js';
import { dependencyNames } from '../../../../src/engine/manifest.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  descendants,
  fileOf,
  isInvocation,
  isRepeatable,
  methodCall,
  rootOf,
  unwrap,
} from '../../../../src/engine/syntax/nodes.js';
import { freeName, isGlobal } from '../../../../src/engine/syntax/scopes.js';
import { styleAt } from '../../../../src/engine/syntax/style.js';
import type { Program } from '../../../../src/mcp/program.js';
import type { Endpoint } from '../../facts/endpoints.js';
import { failureOf, keepsTypes, sharedPlaceOf, type ServerCode } from './builds.js';
import { catchAround } from './era-tests.js';

export interface BuildTiming {
  /** Where the handler is declared, if all requests share it. */
  place: ts.Statement | undefined;
  /** Whether the handler builds the server. If not, the route does, and a failure goes where it went. */
  isLazy: boolean;
  onerror: string | undefined;
}

const isConsoleCall = (node: ts.Node): boolean =>
  ts.isCallExpression(node) && isGlobal(rootOf(node)) && rootOf(node).getText() === 'console';

/** Whether new code may use `console`. A linter may forbid it, unless the file already uses it. */
const mayUseConsole = ({ project }: Program, near: ts.Node): boolean =>
  descendants(near.getSourceFile()).some(isConsoleCall) ||
  !providersOf(project, project.packageOf(fileOf(near))).some(({ manifest }) =>
    dependencyNames(manifest).some((name) => /lint|biome|^(xo|standard)$/.test(name)),
  );

/** Whether a `catch` does what the handler does with a failure: it prints it, and answers with 500. */
function onlyAnswers500({ block }: ts.CatchClause): boolean {
  const nodes = descendants(block);
  const isOnResponse = (call: ts.Node): boolean =>
    /^(status|code|writeHead|json|send|end|stringify)$/.test(methodCall(call)?.name ?? '');
  return (
    nodes.filter(ts.isNumericLiteral).some(({ text }) => text === '500') &&
    nodes.every((node) => !ts.isThrowStatement(node) && !/^4\d\d$/.test(ts.isNumericLiteral(node) ? node.text : '')) &&
    nodes.filter(isInvocation).every((call) => isConsoleCall(call) || isOnResponse(call))
  );
}

/** `options` is what else the handler reads. With `isForAll`, old clients come to it too. */
export function buildTimingOf(
  program: Program,
  endpoint: Endpoint,
  step: ts.Node,
  server: ServerCode,
  options: readonly ts.Node[],
  isForAll: boolean,
): BuildTiming {
  const failure = failureOf(program, server);
  const shared = sharedPlaceOf(endpoint, step, [...server.needs, ...options]);
  if (!failure) return { place: shared, isLazy: keepsTypes(server), onerror: undefined };
  // The handler answers a failure with a bare 500, and tells only `onerror`.
  const clause = catchAround(step);
  const mayBeBare = !isForAll || (clause ? onlyAnswers500(clause) : failure === 'library');
  return shared && mayBeBare && mayUseConsole(program, step)
    ? { place: shared, isLazy: true, onerror: 'console.error' }
    : { place: undefined, isLazy: false, onerror: undefined };
}

/** Puts the server in a variable, unless it already has a name that a callback can use. */
export function inVariable(server: ServerCode, near: ts.Node): { server: ServerCode; lines: string[] } {
  const [written] = server.needs;
  if (written?.getText() === server.text && isRepeatable(unwrap(written)) && keepsTypes(server))
    return { server, lines: [] };
  const name = freeName(near.getSourceFile(), 'server', 'mcpServer', 'requestServer');
  return {
    server: { text: name, needs: [], code: [], isAsync: false },
    lines: [`const ${name} = ${server.text}${styleAt(near).semicolon}`],
  };
}
