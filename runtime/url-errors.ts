import { AsyncLocalStorage } from 'node:async_hooks';
import {
  INVALID_REQUEST,
  MissingRequiredClientCapabilityError,
  ProtocolError,
  inputRequired,
  inputResponse,
  type ElicitRequestURLParams,
  type McpServer,
} from '@modelcontextprotocol/server';
import { capabilitiesOf } from './answers.js';
import { CALL_METHODS } from './intercept.js';
import { lowLevel } from './low-level.js';

/** The URL errors that the current request has made. */
export const URL_ERRORS: AsyncLocalStorage<ProtocolError[]> = new AsyncLocalStorage<ProtocolError[]>();

/** Keeps the error for `askForUrls`, as the SDK replaces it before any middleware sees it. */
export function asUrlQuestion<T extends ProtocolError>(error: T): T {
  URL_ERRORS.getStore()?.push(error);
  return error;
}

/**
 * Revision 2026-07-28 has no error that asks the user to open a URL. This returns its URLs as questions, and the call
 * runs again once the user accepts. It can go when the handlers return `inputRequired.elicitUrl` themselves.
 */
export function askForUrls<T extends McpServer | McpServer['server']>(server: T): T {
  // A test's fake has no middleware.
  const protocol = lowLevel(server) as Partial<McpServer['server']> | undefined;
  for (const method of CALL_METHODS) {
    protocol?.use?.(method, async (request, context, next) => {
      const { envelope, inputResponses = {} } = context.mcpReq;
      if (!envelope) return next(request, context);
      const answers = Object.keys(inputResponses)
        .filter((key) => key.startsWith('open-url-'))
        .map((key) => inputResponse(inputResponses, key));
      if (answers.some((answer) => answer.kind !== 'elicit' || answer.action !== 'accept'))
        throw new ProtocolError(INVALID_REQUEST, 'The user did not agree to open the URL that this request needs.');

      const made: ProtocolError[] = [];
      try {
        return await URL_ERRORS.run(made, () => next(request, context));
      } catch (error) {
        const thrown = made.pop();
        if (!thrown || !String(error).includes('UrlElicitationRequiredError')) throw error;
        if (!capabilitiesOf(context).elicitation?.url) {
          const requiredCapabilities = { elicitation: { url: {} } };
          throw new MissingRequiredClientCapabilityError({ requiredCapabilities }, thrown.message);
        }
        const { elicitations } = thrown.data as { elicitations: ElicitRequestURLParams[] };
        const questions = elicitations.map(
          ({ message, url }, index) =>
            [`open-url-${String(index)}`, inputRequired.elicitUrl({ message, url })] as const,
        );
        return inputRequired({ inputRequests: Object.fromEntries(questions) });
      }
    });
  }
  return server;
}
