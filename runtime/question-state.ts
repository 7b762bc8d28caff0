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
export function digestOf(value: unknown): string {
  const sorted = (_key: string, part: unknown): unknown =>
    part && typeof part === 'object' && !Array.isArray(part)
      ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1)))
      : part;
  return createHash('sha256').update(JSON.stringify(value, sorted)).digest('base64url');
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
export function bindingOf({ method, params }: JSONRPCRequest, ctx: ServerContext): string {
  return digestOf([principalOf(ctx), method, { ...params, _meta: undefined }]);
}

/** No `Buffer`, whose older typings do not fit newer compilers. */
export const bytesOf = (text: string): Uint8Array => Uint8Array.from(Buffer.from(text, 'base64url'));

export const FALLBACK_KEY: { secret?: string } = {};

export function stateKey(): Uint8Array {
  const secret = process.env['MCP_REQUEST_STATE_KEY'] || (FALLBACK_KEY.secret ??= randomBytes(32).toString('hex'));
  if (secret.length < 32) throw new Error('MCP_REQUEST_STATE_KEY needs at least 32 characters');
  return bytesOf(digestOf(secret));
}

export function sealState(state: CallState, binding: string): string {
  const nonce = randomBytes(12).toString('base64url');
  const cipher = createCipheriv('aes-256-gcm', stateKey(), bytesOf(nonce)).setAAD(bytesOf(binding));
  const body = cipher.update(JSON.stringify(state), 'utf8', 'base64url') + cipher.final('base64url');
  return [nonce, body, cipher.getAuthTag().toString('base64url')].join('.');
}

export function invalidState(): ProtocolError {
  const data = { reason: 'invalid_request_state' };
  return new ProtocolError(ProtocolErrorCode.InvalidParams, 'Invalid or expired requestState', data);
}

export function openState(sealed: string, binding: string): CallState {
  try {
    const [nonce = '', body = '', tag = ''] = sealed.split('.');
    const decipher = createDecipheriv('aes-256-gcm', stateKey(), bytesOf(nonce), { authTagLength: 16 });
    decipher.setAAD(bytesOf(binding)).setAuthTag(bytesOf(tag));
    const text = decipher.update(body, 'base64url', 'utf8') + decipher.final('utf8');
    const state = JSON.parse(text) as CallState;
    if (state.expires > Date.now()) return state;
  } catch {
    // The caller learns nothing of what was wrong.
  }
  throw invalidState();
}
