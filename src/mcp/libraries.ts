// What a call into another package does, as far as running it a second time goes.
import { recurse } from '../engine/collections.js';
import type { Analysed } from '../analysis/analysed.js';
import { GLOBAL, type Value } from '../analysis/flow/cells.js';
import { startsOf } from '../analysis/sources.js';
import { packageNameOf } from '../engine/manifest.js';
import { ts } from '../engine/syntax/compiler.js';
import { keyOf, literalText, methodCall, unwrap, valueUnder, type Invocation } from '../engine/syntax/nodes.js';
import { givesData, givesSameAnswer } from './outside-calls.js';
import { onlyComputes, variesByCall } from './purity.js';
import { isZod } from './sdk/roles.js';
import { isSentryWrapper } from './sdk/telemetry.js';

/**
 * From the mildest. `timeless` code can run at any time. `fallible` code may throw, wait or read what is outside the
 * program. `observable` code also logs, or overwrites state with an equivalent value. `once` must not run again.
 */
export const EFFECTS = ['timeless', 'fallible', 'observable', 'once'] as const;
export type Effect = (typeof EFFECTS)[number];

export const worstOf = (effects: Iterable<Effect>): Effect =>
  [...effects].reduce((a, b) => (EFFECTS.indexOf(a) < EFFECTS.indexOf(b) ? b : a), 'timeless');

const words = (list: string): Set<string> => new Set(list.split(/\s+/));

/** The methods of the standard library that change nothing. A value of any package may be a string or a list. */
const READING_METHODS = words(
  `at charAt charCodeAt concat endsWith entries every exec filter find findIndex findLast flat flatMap forEach get getTime
  has hasOwnProperty includes indexOf join keys lastIndexOf localeCompare map match matchAll normalize padEnd padStart reduce
  repeat replace replaceAll slice some split startsWith substr substring test toFixed toISOString toJSON toLocaleString
  toLowerCase toSorted toString toUpperCase trim trimEnd trimStart values valueOf json text isDirectory isFile`,
);

const READING_GLOBALS = words(
  `AbortController AbortSignal Buffer Date Headers Intl Proxy Reflect TextDecoder TextEncoder URLSearchParams atob btoa
  performance require clearTimeout clearInterval`,
);

/** Packages that only compute, or read files and settings. */
const READING_PACKAGES = words(
  `path url util os crypto buffer querystring module async_hooks assert perf_hooks dns zlib
  ajv ajv-formats async-mutex chalk change-case camelcase dedent deepmerge fast-glob fuse.js glob globby graphql gray-matter handlebars ipaddr.js joi js-yaml json5
  jsonc-parser lodash lodash-es lru-cache marked micromatch minimatch minimist minisearch mustache nanoid node-cache nunjucks p-limit
  picocolors picomatch semver tsyringe turndown ulid uuid valibot yaml yup @apidevtools/swagger-parser @apidevtools/json-schema-ref-parser
  @modelcontextprotocol/ext-apps @mcp-ui/server`,
);

export const LOGGING_PACKAGES = words('bunyan consola debug log4js loglevel pino tslog winston @opentelemetry/api');

/** Packages whose clients open nothing until they are used. */
const LAZY_CLIENTS =
  /^(axios|got|ky|graphql-request|openapi-fetch|openai|stripe|octokit|googleapis|google-auth-library|apify-client|azure-devops-node-api|https?-proxy-agent|form-data|pg|mysql2|mongodb|airtable|algoliasearch|asana|contentful(-management)?|jira\.js|jsforce|node-fetch|resend|twilio|twitter-api-v2|undici|@(octokit|aws-sdk|azure|google-cloud|anthropic-ai|notionhq|slack|linear|supabase|elastic|gitbeaker|prisma|hubspot|kubernetes|pinecone-database|qdrant|sanity|shopify|upstash)\/.*)$/;

/** The methods of those clients that only read, by the packages' naming conventions. */
const CLIENT_READS = /^(use$|(get|list|describe|retrieve|search)(?!Or[A-Z]|And[A-Z])([A-Z]|$))/;

export const FILE_READS = /^(read(File|dir|link|Json)|exists|pathExists|l?stat|access|realpath)(Sync)?$/;

const makesRequest = (node: ts.Node): node is ts.NewExpression =>
  ts.isNewExpression(node) && /\bRequest$/.test(node.expression.getText());

/** A `Request` that the code is given, whose method is not known. */
const isGivenRequest = (start: ts.Node): boolean =>
  ts.isParameter(start)
    ? /\bRequest/.test(start.type?.getText() ?? '')
    : /^(req|request|raw|clone)$/.test(keyOf(methodCall(start)?.access ?? start) ?? '');

/** `fetch` and `new Request` take the method from their options, or else from a `Request` in place of the URL. */
export const isGet = (program: Analysed, request: Invocation): boolean =>
  recurse<Invocation, boolean>(request, false, (call, isAlsoGet) => {
    const [target, options] = call.arguments ?? [];
    if (options && (!ts.isObjectLiteralExpression(options) || options.properties.some((member) => !keyOf(member))))
      return false;
    const method = valueUnder(options, 'method');
    if (method) return /^(get|head)$/i.test(literalText(method) ?? '');
    const starts = target ? startsOf(program, target) : [];
    return starts.every((start) => (makesRequest(start) ? isAlsoGet(start) : !isGivenRequest(start)));
  });

function ofGlobal(program: Analysed, { kind, path }: Value, call: Invocation): Effect {
  const name = path.join('.');
  if (kind === 'opaque') return 'once';
  if (path[0] === 'console' || /^process\.std(out|err)\.write$/.test(name)) return 'observable';
  // Exiting counts as a failure, like a throw.
  if (/^process\.(exit|cwd|uptime|hrtime|memoryUsage)\b/.test(name)) return 'fallible';
  return READING_GLOBALS.has(path[0] ?? '') || (name === 'fetch' && isGet(program, call)) ? 'fallible' : 'once';
}

/** Databases and shells have an `exec` and a `replace` too, with other arguments than a pattern and a string take. */
export function isReadingMethod(call: Invocation): boolean {
  const name = keyOf(unwrap(call.expression)) ?? '';
  const given: readonly ts.Node[] = call.arguments ?? [];
  if (name === 'exec')
    return given.length === 1 && !ts.isTemplateExpression(given[0]!) && literalText(given[0]) === undefined;
  if (name === 'replace') return given.length === 2 && !given.some(ts.isObjectLiteralExpression);
  return READING_METHODS.has(name);
}

/** `callee` is an `external` or an `opaque` value. */
export function effectOfLibraryCall(program: Analysed, callee: Value, call: Invocation): Effect {
  const member = keyOf(unwrap(call.expression)) ?? callee.path.at(-1) ?? '';
  const name = libraryOf(callee);
  if (onlyComputes(callee)) {
    if (!isZod(callee.module) && /^serve|Transport$/.test(callee.path.at(-1) ?? '')) return 'once';
    return /^(parse|parseAsync|URL|RegExp)$/.test(member) ? 'fallible' : 'timeless';
  }
  // A package's `exec` runs a command or a query. Only the standard library's matches a pattern.
  const mayAct = callee.module !== GLOBAL && (member === 'exec' || changesSomething(callee, call));
  if ((isReadingMethod(call) && !mayAct) || variesByCall(callee) || READING_PACKAGES.has(name)) return 'fallible';
  if (callee.module === GLOBAL) return ofGlobal(program, callee, call);
  if (LOGGING_PACKAGES.has(name) || name === 'dotenv' || isSentryWrapper(callee)) return 'observable';
  if (isOfFiles(callee)) return FILE_READS.test(member) ? 'fallible' : 'once';
  return LAZY_CLIENTS.test(name) && (makesClient(callee, call) || CLIENT_READS.test(member)) ? 'fallible' : 'once';
}

/**
 * What comes of a call that is made again later. `same`: the same answer, and no trace but a line in a log. `varies`:
 * no trace, and perhaps another answer. `lasts`: it is known to change something.
 */
export type Outcome = 'same' | 'varies' | 'unknown' | 'lasts';

/** The reading packages whose answers depend on more than their arguments. */
const STATEFUL_READERS = words(
  `async-mutex async_hooks dns fast-glob fuse.js glob globby lru-cache minisearch node-cache os p-limit perf_hooks tsyringe
  nanoid ulid uuid @apidevtools/swagger-parser @apidevtools/json-schema-ref-parser`,
);
/** The reading methods that a client, a cache or a database has as well. */
const LOOKUPS = /^(get|has|exec|find|keys|values|entries|json|text)$/;
const FILE_WRITES = /^(append|write|output|unlink|rm|remove|rename|move|copy|cp|truncate|mkdtemp|createWriteStream)/;
const CLIENT_WRITES =
  /^(post|put|patch|del|delete|getdel|create|insert|update|upsert|remove|incr|decr|[lr]push|[lr]pop|publish)(One|Many|[bB]y)?$/;

/** Clients whose requests are these methods, or a call of the client itself. */
const HTTP_CLIENTS = /^(axios|got|ky|ofetch|node-fetch|undici|openapi-fetch|graphql-request)$/;
const HTTP_REQUESTS =
  /^(get|post|put|patch|delete|head|options|trace|request|rawRequest|(post|put|patch)Form|getUri|stream|paginate|fetch|create|extend)$/i;
/** Clients with a method for each operation of an API. */
const API_CLIENTS =
  /^(openai|stripe|octokit|openapi-client-axios|googleapis|airtable|algoliasearch|apify-client|contentful|jira\.js|resend|twilio|@(octokit|aws-sdk|anthropic-ai|notionhq|linear|gitbeaker|hubspot|pinecone-database|qdrant|mendable)\/.*|@slack\/web-api|@supabase\/supabase-js)$/;
/** The same, for clients that also keep tokens or connections. */
const STATEFUL_API_CLIENTS = /^(azure-devops-node-api|google-auth-library|@(azure|google-cloud|kubernetes)\/.*)$/;

/** The members through which any of these is told how to make its later requests. */
const CLIENT_SETTINGS =
  /^(interceptors|defaults|hook|auth|config|middlewareStack|use|eject|on|once|channel|realtime|(set|add|remove)(Header|Endpoint|Api|Access|Token|Auth|Credential|Base|Default|Host|Timeout|Config|Middleware|Interceptor)\w*)$/;

export const libraryOf = ({ module = '' }: Value): string => packageNameOf(module.replace(/^node:/, ''));

/** Whether a value comes from a library of clients that hold nothing but their settings. */
export const isOfClient = (value: Value): boolean =>
  HTTP_CLIENTS.test(libraryOf(value)) || API_CLIENTS.test(libraryOf(value));

/** Whether a call of these members of such a client only makes a request. */
export const isClientRequest = (client: Value, keys: readonly (string | undefined)[]): boolean =>
  HTTP_CLIENTS.test(libraryOf(client))
    ? keys.every((key) => key === undefined || HTTP_REQUESTS.test(key))
    : !keys.some((key) => CLIENT_SETTINGS.test(key ?? ''));

export const isOfFiles = (value: Value): boolean => /^fs(-extra)?$/.test(libraryOf(value));

/** Whether what a library makes is data, or a tool that no use changes, such as a logger or a validator. */
export function makesNoState(value: Value): boolean {
  const name = libraryOf(value);
  if (value.module === GLOBAL)
    return !/^(AbortController|EventTarget|WebSocket|EventSource)$/.test(value.path[0] ?? '');
  return (
    onlyComputes(value) ||
    variesByCall(value) ||
    givesData(value) ||
    LOGGING_PACKAGES.has(name) ||
    /^(jose|jsonwebtoken|os|dns|glob|globby|fast-glob|process|toucan-js)$/.test(name) ||
    (READING_PACKAGES.has(name) &&
      !STATEFUL_READERS.has(name) &&
      !/debounce|throttle|once/.test(`${value.module} ${value.path}`))
  );
}

/** The `Date` of `new Date(text)` and `Date.parse(text)` reads no clock. */
const readsClockOrChance = (callee: Value, call: Invocation): boolean =>
  variesByCall(callee) && !(callee.path.join() === 'Date' && call.arguments?.length);

/** Whether a call is known to write: to a file, over HTTP or to a database. */
export function changesSomething(callee: Value, call: Invocation): boolean {
  const member = keyOf(unwrap(call.expression)) ?? callee.path.at(-1) ?? '';
  const [first, second] = call.arguments ?? [];
  if (isOfFiles(callee)) return FILE_WRITES.test(member);
  if (/^(POST|PUT|PATCH|DELETE)$/i.test(literalText(valueUnder(second ?? first, 'method')) ?? '')) return true;
  if (/^\s*(INSERT|UPDATE|DELETE)\b/i.test(literalText(first) ?? '')) return true;
  return callee.module !== GLOBAL && !makesNoState(callee) && !makesClient(callee, call) && CLIENT_WRITES.test(member);
}

/** Whether a call makes a client that opens nothing until it is used. */
export const makesLazyClient = (callee: Value, call: Invocation): boolean =>
  makesClient(callee, call) &&
  callee.path.filter((key) => key !== 'default').length <= 1 &&
  !callee.path.at(-1)?.endsWith('Command') &&
  (isOfClient(callee) || STATEFUL_API_CLIENTS.test(libraryOf(callee)));

/** Whether a call is one that reads, by the conventions of an API's client. */
export const isClientRead = (callee: Value, member: string): boolean =>
  (API_CLIENTS.test(libraryOf(callee)) || STATEFUL_API_CLIENTS.test(libraryOf(callee))) &&
  /^(get|list|describe|retrieve|search)(?!Or[A-Z]|And[A-Z])([A-Z]|$)/.test(member);

function makesClient({ kind, path }: Value, call: Invocation): boolean {
  const name = keyOf(unwrap(call.expression)) ?? path.at(-1) ?? call.expression.getText();
  return kind === 'external' && (ts.isNewExpression(call) || /^(create(Client|Pool)?|extend|defaults)$/.test(name));
}

/** `callee` is an `external` or an `opaque` value. */
export function outcomeOfLibraryCall(program: Analysed, callee: Value, call: Invocation): Outcome {
  const name = libraryOf(callee);
  const member = keyOf(unwrap(call.expression)) ?? '';
  if (readsClockOrChance(callee, call)) return 'varies';
  if (isOfClient(callee) && makesClient(callee, call)) return 'same';
  // A method of a string or a list, on what another call gave. That call is judged for itself.
  if (callee.kind === 'opaque' && isReadingMethod(call) && (makesNoState(callee) || !LOOKUPS.test(member)))
    return 'same';
  if (changesSomething(callee, call)) return 'lasts';
  const effect = effectOfLibraryCall(program, callee, call);
  if (effect === 'timeless' || effect === 'observable' || onlyComputes(callee))
    return effect === 'once' ? 'unknown' : 'same';
  if (givesSameAnswer(callee, call)) return 'same';
  if (effect === 'once' || (makesClient(callee, call) && LAZY_CLIENTS.test(name)) || name === 'child_process')
    return 'unknown';
  const isSettled =
    callee.module === GLOBAL
      ? !/^(fetch|performance|process\.(uptime|hrtime|memoryUsage))/.test(callee.path.join('.'))
      : READING_PACKAGES.has(name) && !STATEFUL_READERS.has(name) && !name.startsWith('lodash');
  return isSettled ? 'same' : 'varies';
}
