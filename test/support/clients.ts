import { spawn } from 'node:child_process';
import { once } from 'node:events';
import readline from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client as NewClient } from '@modelcontextprotocol/client';
import { StdioClientTransport as NewTransport } from '@modelcontextprotocol/client/stdio';
import { Client as OldClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as OldTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import {
  CreateMessageRequestSchema,
  ElicitRequestSchema,
  ListRootsRequestSchema,
  ResultSchema,
} from '@modelcontextprotocol/sdk/types.js';

const INFO = { name: 'test', version: '1.0.0' };
export const REVISION = '2026-07-28';

export const ENVELOPE = {
  'io.modelcontextprotocol/protocolVersion': REVISION,
  'io.modelcontextprotocol/clientCapabilities': {},
  'io.modelcontextprotocol/clientInfo': INFO,
};

export const INITIALIZE = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: INFO };

/** Without what the era or the dialect adds to every answer. */
const essence = (result: object) =>
  JSON.parse(
    JSON.stringify(result, (key, value) =>
      ['_meta', 'resultType', 'ttlMs', 'cacheScope', 'execution', '$schema'].includes(key) ? undefined : value,
    ),
  );

export const CAPABILITIES = { elicitation: { form: {}, url: {} }, sampling: {}, roots: {} };

/** A real client. It lists what it is asked in `asked`, and `client.answer` speaks for its user. */
export function clientOf(era: 'old' | 'new', capabilities: object = CAPABILITIES) {
  const client =
    era === 'old'
      ? new OldClient(INFO, { capabilities })
      : new NewClient(INFO, {
          capabilities,
          versionNegotiation: { mode: { pin: REVISION } },
          inputRequired: { maxRounds: 100 },
        });
  client.asked = [];
  const serve = (kind: string, schema, reply) => {
    if (!capabilities[kind]) return;
    client.setRequestHandler(era === 'old' ? schema : schema.shape.method.value, ({ method, params }) => {
      client.asked.push(essence({ method, ...params, elicitationId: undefined }));
      return reply(params);
    });
  };
  serve('elicitation', ElicitRequestSchema, (params) => client.answer(params));
  serve('roots', ListRootsRequestSchema, () => ({ roots: [{ uri: 'file:///shop', name: 'shop' }] }));
  serve('sampling', CreateMessageRequestSchema, ({ messages }) => ({
    role: 'assistant',
    model: 'echo',
    content: messages[0].content,
  }));
  return client;
}

/** What a connected client sees of a server: its lists, the outcome of each call, and what it is told meanwhile. */
export async function walk(client, calls: { method: string; params?: object }[]) {
  const [heard, logs]: unknown[][] = [[], []];
  client.fallbackNotificationHandler = async ({ method, params }) => {
    if (method.startsWith('test/')) heard.push(essence({ method, params }));
    if (method === 'notifications/message') logs.push(params.data);
  };
  const offers = client.getServerCapabilities()!;
  const outcomes = [];
  for (const request of [
    ...['tools', 'prompts', 'resources'].filter((kind) => offers[kind]).map((kind) => ({ method: `${kind}/list` })),
    ...calls,
  ]) {
    const answers = [...(request.answers ?? [])];
    client.answer = () => sleep(request.answersAfterMs ?? 0, answers.shift());
    const result = await client
      .request({ method: request.method, params: request.params }, ResultSchema)
      .catch(({ code }) => ({ code }));
    result.tools?.sort((a, b) => (a.name < b.name ? -1 : 1));
    // The two SDKs word a failure differently.
    outcomes.push({ request, asked: client.asked.splice(0), result: result.isError ? 'failed' : essence(result) });
  }
  const identity = { name: client.getServerVersion()!.name, instructions: client.getInstructions() };
  return { identity, outcomes, heard, logs };
}

/** The same over stdio, with what the server writes to stderr. */
export async function observe(era: 'old' | 'new', cwd: string, calls: { method: string; params?: object }[]) {
  const launch = { command: process.execPath, args: ['src/index.js'], cwd, stderr: 'pipe' as const };
  const transport = era === 'old' ? new OldTransport(launch) : new NewTransport(launch);
  const client = clientOf(era);
  let stderr = '';
  transport.stderr!.on('data', (chunk) => (stderr += chunk));
  await client.connect(transport).catch((error) => Promise.reject(new Error(`${error.message}\n${stderr}`)));
  const { identity, outcomes, heard } = await walk(client, calls);
  await client.close();
  return { identity, outcomes, heard, stderr };
}

/** Raw JSON-RPC with a server, for what a client does not show. */
export function openWire(cwd: string) {
  const child = spawn(process.execPath, ['src/index.js'], { cwd });
  const waiting = new Map();
  const wire = {
    child,
    stderr: '',
    notifications: [],
    exited: once(child, 'close'),
    send(method: string, params: object = { _meta: ENVELOPE }) {
      const id = waiting.size + 1;
      child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`);
      return Promise.race([
        new Promise((resolve) => waiting.set(id, resolve)),
        wire.exited.then(() => Promise.reject(new Error(`exited: ${wire.stderr}`))),
      ]);
    },
    async close() {
      child.stdin.end();
      return (await wire.exited)[0];
    },
  };
  child.stderr.on('data', (chunk) => (wire.stderr += chunk));
  readline.createInterface({ input: child.stdout }).on('line', (line) => {
    const message = JSON.parse(line);
    if (message.method) wire.notifications.push(message);
    else waiting.get(message.id)(message);
  });
  return wire;
}
