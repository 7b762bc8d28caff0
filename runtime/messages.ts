import type { Notification, Request, Result } from '@modelcontextprotocol/server';

/** The SDK's classes no longer take the types of their messages. They are kept here, and have no effect. */
export type WithMessages<
  Peer,
  Asked extends Request = Request,
  Told extends Notification = Notification,
  Answered extends Result = Result,
> = { peer: Peer; messages: [Asked, Told, Answered] }['peer'];
