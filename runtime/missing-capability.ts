import { METHOD_NOT_FOUND, ProtocolError, type InputRequest, type ServerContext } from '@modelcontextprotocol/server';
import { requireSupport, type Question } from './question-asking.js';

/** Throws for a 2026-07-28 client without the capability, for a `catch` to take over. Uncaught, it is error -32021. */
export function requireCapability(context: ServerContext, question: InputRequest): void {
  if (context.mcpReq.envelope) requireSupport(context, question as Question);
}

/** Like `requireCapability`, with the class and the code of the error that asking an older client throws. */
export function assertCanAnswer(context: ServerContext, question: InputRequest): void {
  try {
    requireCapability(context, question);
  } catch (error) {
    const { message } = error as Error;
    throw message === 'Method not found' ? new ProtocolError(METHOD_NOT_FOUND, message) : new Error(message);
  }
}
