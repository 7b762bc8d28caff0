// What a call into another package does, as far as running it a second time goes.
import type { Value } from '../../../src/analysis/flow/cells.js';
import { GLOBAL } from '../../../src/analysis/flow/flow.js';
import { packageNameOf } from '../../../src/engine/manifest.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { keyOf, literalText, unwrap, valueUnder, type Invocation } from '../../../src/engine/syntax/nodes.js';
import { onlyComputes, variesByCall } from '../../../src/mcp/purity.js';
import { isZod } from '../../../src/mcp/sdk/roles.js';
import { isSentryWrapper } from '../../../src/mcp/sdk/telemetry.js';

/**
 * From the mildest. `timeless` code can run at any time. `fallible` code may throw, wait or read what is outside the
 * program. `observable` code also logs, or overwrites state with its like. `once` must not run again.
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

const LOGGING_PACKAGES = words('bunyan consola debug log4js loglevel pino tslog winston @opentelemetry/api');

/** Packages whose clients open nothing until they are used. */
const LAZY_CLIENTS =
  /^(axios|got|ky|graphql-request|openapi-fetch|openai|stripe|octokit|googleapis|google-auth-library|apify-client|azure-devops-node-api|https?-proxy-agent|form-data|pg|mysql2|mongodb|airtable|algoliasearch|asana|contentful(-management)?|jira\.js|jsforce|node-fetch|resend|twilio|twitter-api-v2|undici|@(octokit|aws-sdk|azure|google-cloud|anthropic-ai|notionhq|slack|linear|supabase|elastic|gitbeaker|prisma|hubspot|kubernetes|pinecone-database|qdrant|sanity|shopify|upstash)\/.*)$/;

/** In those packages, by their own conventions. */
const CLIENT_READS = /^(use$|(get|list|describe|retrieve|search)([A-Z]|$))/;

const FILE_READS = /^(read(File|dir|link|Json)|exists|pathExists|l?stat|access|realpath)(Sync)?$/;

function isGet({ arguments: given }: Invocation): boolean {
  const options = given?.[1];
  if (!options) return true;
  if (!ts.isObjectLiteralExpression(options) || options.properties.some(ts.isSpreadAssignment)) return false;
  const method = valueUnder(options, 'method');
  return !method || literalText(method)?.toUpperCase() === 'GET';
}

function ofGlobal({ kind, path }: Value, call: Invocation): Effect {
  const name = path.join('.');
  if (kind === 'opaque') return 'once';
  if (path[0] === 'console' || /^process\.std(out|err)\.write$/.test(name)) return 'observable';
  // To end the process is to fail.
  if (/^process\.(exit|cwd|uptime|hrtime|memoryUsage)\b/.test(name)) return 'fallible';
  return READING_GLOBALS.has(path[0] ?? '') || (name === 'fetch' && isGet(call)) ? 'fallible' : 'once';
}

export const isReadingMethod = (call: Invocation): boolean => READING_METHODS.has(keyOf(unwrap(call.expression)) ?? '');

/** `callee` is an `external` or an `opaque` value. */
export function effectOfLibraryCall(callee: Value, call: Invocation): Effect {
  const member = keyOf(unwrap(call.expression)) ?? callee.path.at(-1) ?? '';
  const name = packageNameOf(callee.module!.replace(/^node:/, ''));
  if (onlyComputes(callee)) {
    if (!isZod(callee.module) && /^serve|Transport$/.test(callee.path.at(-1) ?? '')) return 'once';
    return /^(parse|parseAsync|URL|RegExp)$/.test(member) ? 'fallible' : 'timeless';
  }
  if (isReadingMethod(call) || variesByCall(callee) || READING_PACKAGES.has(name)) return 'fallible';
  if (callee.module === GLOBAL) return ofGlobal(callee, call);
  if (LOGGING_PACKAGES.has(name) || name === 'dotenv' || isSentryWrapper(callee)) return 'observable';
  if (name === 'fs' || name === 'fs-extra') return FILE_READS.test(member) ? 'fallible' : 'once';
  const makesClient = ts.isNewExpression(call) || /^(create(Client|Pool)?|extend|defaults)$/.test(member);
  const isHarmless = callee.kind === 'external' && makesClient;
  return LAZY_CLIENTS.test(name) && (isHarmless || CLIENT_READS.test(member)) ? 'fallible' : 'once';
}
