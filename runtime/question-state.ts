import { createCipheriv, createDecipheriv, createHash, randomBytes } from 'node:crypto';
import {
  ProtocolError,
  ProtocolErrorCode,
  type JSONRPCRequest,
  type ServerContext,
} from '@modelcontextprotocol/server';

/** What a client carries from one round of a call to the next. */
export interface CallState {
  id: string;
  expires: number;
  /** The questions that went out, and when each times out. */
  deadlines: Record<string, number>;
  /** The earlier answers of a call that is replayed. Null stands for a timeout. */
  answers?: Record<string, unknown>;
  /** The state of a handler that returns `inputRequired` itself. */
  own?: string;
}

/** The same for equal data, in whatever order its keys come. */
export function digestOf(value: unknown): Buffer {
  const sorted = (_key: string, part: unknown): unknown =>
    part && typeof part === 'object' && !Array.isArray(part)
      ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1)))
      : part;
  return createHash('sha256').update(JSON.stringify(value, sorted)).digest();
}

/** Who is calling. Edit this if your users are told apart in another way. */
export function principalOf({ http }: ServerContext): string {
  const { clientId, token, extra } = http?.authInfo ?? {};
  if (extra?.['sub']) return JSON.stringify([clientId, extra['sub']]);
  const credentials = [clientId, token];
  http?.req?.headers.forEach((value, name) => {
    if (/(authorization|api-?key|token|user|tenant)(-?id)?$/.test(name)) credentials.push(name, value);
  });
  return JSON.stringify(credentials);
}

/** State opens only for the same caller, method and arguments. */
export function bindingOf({ method, params }: JSONRPCRequest, ctx: ServerContext): Buffer {
  return digestOf([principalOf(ctx), method, { ...params, _meta: undefined }]);
}

export const FALLBACK_KEY: { value?: Buffer } = {};

export function stateKey(): Buffer {
  const secret = process.env['MCP_REQUEST_STATE_KEY'];
  if (!secret) return (FALLBACK_KEY.value ??= randomBytes(32));
  if (secret.length < 32) throw new Error('MCP_REQUEST_STATE_KEY needs at least 32 characters');
  return digestOf(secret);
}

export function sealState(state: CallState, binding: Buffer): string {
  const nonce = randomBytes(12);
  const cipher = createCipheriv('aes-256-gcm', stateKey(), nonce).setAAD(binding);
  const body = Buffer.concat([cipher.update(JSON.stringify(state)), cipher.final()]);
  return Buffer.concat([nonce, cipher.getAuthTag(), body]).toString('base64url');
}

export function invalidState(): ProtocolError {
  const data = { reason: 'invalid_request_state' };
  return new ProtocolError(ProtocolErrorCode.InvalidParams, 'Invalid or expired requestState', data);
}

export function openState(sealed: string, binding: Buffer): CallState {
  try {
    const bytes = Buffer.from(sealed, 'base64url');
    const decipher = createDecipheriv('aes-256-gcm', stateKey(), bytes.subarray(0, 12), { authTagLength: 16 });
    decipher.setAAD(binding).setAuthTag(bytes.subarray(12, 28));
    const text = Buffer.concat([decipher.update(bytes.subarray(28)), decipher.final()]).toString();
    const state = JSON.parse(text) as CallState;
    if (state.expires > Date.now()) return state;
  } catch {
    // The caller learns nothing of what was wrong.
  }
  throw invalidState();
}
