// Over HTTP, a 2026-07-28 client gets progress and similar notifications only in the response to its request.
import { hasOption } from '../../../src/analysis/sources.js';
import { replace } from '../../../src/engine/syntax/rewrite.js';
import { fixed, manual, type Observation } from '../../../src/engine/transform.js';
import {
  contextUseOf,
  guardServer,
  guardsAround,
  maySendLate,
  sendInRequests,
  type SendInRequest,
} from '../../../src/mcp/notifications/send-edits.js';
import { isChange, isLog, sendsNear, type ServerSend } from '../../../src/mcp/notifications/sends.js';
import { askingPlacesOf } from '../../../src/mcp/question-sites.js';
import { callPathsOf } from '../../../src/mcp/call-paths.js';
import { mayBeSet } from '../facts/endpoints.js';
import { MESSAGES } from './changes-messages.js';
import type { ChangeHost } from './facts/change-sources.js';

const progressOf = ({ program, near }: ChangeHost): ServerSend[] =>
  sendsNear(program, near).filter(
    (send): send is ServerSend => send.server !== undefined && !send.isMigrated && !isLog(send) && !isChange(send),
  );

const namesRequest = ({ program }: ChangeHost, { call }: ServerSend): boolean =>
  hasOption(program, call, 1, 'relatedRequestId');

/** Repeats the finding for each notification that an earlier run could only wrap in `ifConnected`. */
export const progressStillLost = (host: ChangeHost): Observation[] =>
  progressOf(host)
    .filter((send) => host.hasSessions && !namesRequest(host, send))
    .filter(({ server }) => guardsAround(host.program, server).names.length > 0)
    .map(({ call }) => manual(call, MESSAGES['lost-progress']()));

export function migrateProgress(host: ChangeHost): Observation[] {
  const { program, near, endpoints, hasSessions } = host;
  const sends = progressOf(host);
  if (sends.length === 0) return [];
  const isRelated = (send: ServerSend): boolean => namesRequest(host, send);
  // A handler that waits for an answer goes on in a later request, when its server has closed.
  const asks = askingPlacesOf(program).some((place) => program.inGroupOf(near, place));
  // A JSON response cannot carry a notification, so an old client got it on the stream of its session.
  const hasJson = endpoints.some(({ options }) => mayBeSet(program, options, 'enableJsonResponse'));
  const needContext = sends.filter((send) => (isRelated(send) ? asks : hasSessions));
  const inRequests = needContext.flatMap((send): SendInRequest[] => {
    const { call, server } = send;
    const use = guardsAround(program, server).names.length === 0 ? contextUseOf(program, send, true) : undefined;
    const isPlain =
      use?.node === call &&
      !use.keepsCall &&
      call.arguments.length === 1 &&
      !hasJson &&
      callPathsOf(program)(call).unawaited.size === 0;
    const direct = isPlain ? (context: string) => [replace(call.expression, `${context}.mcpReq.notify`)] : undefined;
    return use ? [{ send, use, direct, mayBeClosed: !hasSessions && maySendLate(program, send) }] : [];
  });
  const passed = inRequests.length > 0 ? sendInRequests(program, inRequests) : [];
  const left = sends.filter((send) => passed.length === 0 || !inRequests.some((one) => one.send === send));
  return [
    ...(passed.length > 0 ? [fixed(inRequests[0]!.send.call, MESSAGES.progress(), passed)] : []),
    ...left.flatMap((send) => {
      const fix = guardServer(program, send, ['ifConnected']);
      return [
        ...(fix.length > 0 ? [fixed(send.call, MESSAGES['closed-server'](), fix)] : []),
        ...(hasSessions && !isRelated(send) ? [manual(send.call, MESSAGES['lost-progress']())] : []),
      ];
    }),
  ];
}
