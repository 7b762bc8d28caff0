// The calls of other packages that a handler can make twice: they read, or they write to a log.
import type { Analysed } from '../../../src/analysis/analysed.js';
import { GLOBAL, type Value } from '../../../src/analysis/flow/cells.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { literalText, methodCall, type Invocation } from '../../../src/engine/syntax/nodes.js';
import { isMadeForEffect } from '../../../src/mcp/call-graph.js';
import { writtenValueOf } from '../../../src/mcp/constants.js';
import {
  FILE_READS,
  LOGGING_PACKAGES,
  isClientRead,
  isGet,
  libraryOf,
  makesLazyClient,
} from '../../../src/mcp/libraries.js';
import { isLogCall } from '../../../src/mcp/logging.js';

/** By package, the functions and methods that only read. */
const READS: [packages: RegExp, members: RegExp][] = [
  [/^fs(-extra)?$/, FILE_READS],
  [/^(axios|got|ky)$/, /^(get|head)$/],
  [/^(got|ky|node-fetch|undici)$/, /^(json|text)$/],
  [/^mongo(db|ose)$/, /^(find(One|ById)?|countDocuments|estimatedDocumentCount|distinct|exists)$/],
  [/^mongo(db|ose)$/, /^(db|collection|ObjectId|limit|skip|project|select|populate|lean|exec|toArray)$/],
  [/^@prisma\/client$/, /^(find(Unique|First)(OrThrow)?|findMany|count|aggregate|groupBy)$/],
  [/^(sequelize|typeorm)$/, /^(find(One)?(By)?(OrFail)?|findAll|findByPk|count(By)?|exists(By)?|getRepository)$/],
  [/^(io)?redis$/, /^(m?get|hget(all)?|exists|ttl|llen|lrange|scard|smembers|sismember)$/i],
  [/^(glob|globby|fast-glob)$/, /^(|glob|globby|sync|globSync|globbySync)$/],
  [/^@azure\/msal-node$/, /^(acquireTokenSilent|getAllAccounts|getTokenCache)$/],
  [/^(lru-cache|node-cache|keyv)$/, /^(get|has|peek)$/],
  [/^@aws-sdk\//, /^(Get|List|Describe|Head|Query|Scan)\w*Command$/],
];

/** Likewise, the members that only work with what they are given. */
const COMPUTATIONS: typeof READS = [
  [/^fs(-extra)?$/, /^(isFile|isDirectory|isSymbolicLink|replace|match)$/],
  [/^util$/, /^(format|inspect)$/],
  [/^(yaml|js-yaml|json5|jsonc-parser)$/, /^(parse|load|stringify|dump)$/],
  [/^(semver|mime|mime-types|minimatch|querystring|change-case|pluralize|dedent|pretty-bytes)$/, /^/],
  [/^crypto$/, /^(createHash|createHmac|digest|timingSafeEqual)$/],
  [/^(jose|jsonwebtoken)$/, /^(verify|decode|jwtVerify|decodeJwt)$/],
  [/^async_hooks$/, /^getStore$/],
];

const READING_GLOBALS =
  /^(AbortController|AbortSignal|Buffer|Headers|Intl|TextDecoder|TextEncoder|URLSearchParams|atob|btoa|process\.cwd)\b/;
const SQL_CLIENTS = /^(pg|mysql2?|sqlite3?|better-sqlite3|@libsql\/client)$/;
/** The calls that write to a span. They reach an operator, as a log does. */
const TRACING = /^(getTracer|getActiveSpan|startSpan|setAttributes?|addEvent|setStatus|recordException|end)$/;

/** The words before a parenthesis that are known to call nothing with an effect. */
const SQL_WORDS =
  /^(select|from|where|and|or|not|in|any|exists|on|join|as|count|sum|min|max|avg|coalesce|lower|upper)$/i;

/** No library gives these names to anything that changes or sends something, and has a result worth using. */
const DATA_METHODS = new Set(
  `at charAt concat endsWith entries flat includes indexOf join keys lastIndexOf localeCompare padEnd padStart slice split
  startsWith substring toFixed toISOString toLocaleString toLowerCase toString toUpperCase trim trimEnd trimStart
  values`.split(/\s+/),
);

export const isDataMethod = (call: Invocation): boolean =>
  DATA_METHODS.has(methodCall(call)?.name ?? '') && !isMadeForEffect(call);

function isSelect(query: ts.Node | undefined): boolean {
  const sql = (query && literalText(writtenValueOf(query))) ?? '';
  const called = Array.from(sql.matchAll(/([\w"`]+)\s*\(/g), (match) => match[1]!);
  return (
    /^\s*select\b/i.test(sql) &&
    !/;\s*\S|\b(into|for|lock)\b/i.test(sql) &&
    called.every((word) => SQL_WORDS.test(word))
  );
}

function runsSelect(call: Invocation): boolean {
  const method = methodCall(call);
  if (!method || !/^(query|execute|prepare|get|all)$/.test(method.name)) return false;
  const prepared = methodCall(writtenValueOf(method.receiver));
  return isSelect((prepared?.name === 'prepare' ? prepared.call : call).arguments?.[0]);
}

/** `createHash('sha256').update(text)`, which changes only the hash that it has just made. */
function feedsHash(call: ts.Node): boolean {
  const method = methodCall(call);
  const made = method?.name === 'update' ? method.receiver : undefined;
  return (
    made !== undefined &&
    ts.isCallExpression(made) &&
    (/\bcreateH(ash|mac)$/.test(made.expression.getText()) || feedsHash(made))
  );
}

/** `client.send(new GetObjectCommand(…))`. The command is judged where it is made. */
const sendsNewCommand = (call: Invocation): boolean =>
  methodCall(call)?.name === 'send' && call.arguments?.[0] !== undefined && ts.isNewExpression(call.arguments[0]);

const memberOf = ({ kind, path }: Value, call: Invocation): string =>
  (kind === 'external' ? path.at(-1) : methodCall(call)?.name) ?? '';

const isListedIn = (table: typeof READS, callee: Value, call: Invocation): boolean =>
  table.some(([packages, members]) => packages.test(libraryOf(callee)) && members.test(memberOf(callee, call)));

/** A read of a file, a database or a service. `callee` is an `external` or an `opaque` value. */
export function readsOutside(program: Analysed, callee: Value, call: Invocation): boolean {
  const { kind, module, path } = callee;
  const name = libraryOf(callee);
  if (module === GLOBAL) return kind === 'external' && path.join() === 'fetch' && isGet(program, call);
  if (kind === 'external' && /^(node-fetch,|undici,fetch)$/.test(`${name},${path.join()}`)) return isGet(program, call);
  if (isClientRead(callee, memberOf(callee, call))) return true;
  if (name.startsWith('@aws-sdk/') && sendsNewCommand(call)) return true;
  return SQL_CLIENTS.test(name) ? runsSelect(call) : isListedIn(READS, callee, call);
}

export function isKnownRead(program: Analysed, callee: Value, call: Invocation): boolean {
  const { kind, module, path } = callee;
  if (readsOutside(program, callee, call)) return true;
  if (module === GLOBAL && kind === 'opaque')
    return /^(json|text|arrayBuffer|encode|decode|format)$/.test(memberOf(callee, call));
  if (module === GLOBAL) return READING_GLOBALS.test(path.join('.'));
  if (makesLazyClient(callee, call) || (libraryOf(callee) === 'crypto' && feedsHash(call))) return true;
  return isListedIn(COMPUTATIONS, callee, call);
}

export const isOverHttp = (callee: Value): boolean =>
  callee.module === GLOBAL
    ? callee.path.join() === 'fetch'
    : /^(axios|got|ky|node-fetch|undici)$/.test(libraryOf(callee));

export function writesToLog(callee: Value, use: ts.Node): boolean {
  if (callee.module === GLOBAL) return /^(console\.\w+|process\.stderr\.write)$/.test(callee.path.join('.'));
  const name = libraryOf(callee);
  if (name === '@opentelemetry/api') return TRACING.test(methodCall(use)?.name ?? '');
  return name === 'debug' || ((LOGGING_PACKAGES.has(name) || name === '@nestjs/common') && isLogCall(use));
}
