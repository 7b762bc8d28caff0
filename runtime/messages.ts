import type { Notification, Request, Result } from '@modelcontextprotocol/server';

/** The SDK's classes no longer take the types of their messages. They are kept here, and have no effect. */
export type WithMessages<
  Peer,
  _Request extends Request = Request,
  _Notification extends Notification = Notification,
  _Result extends Result = Result,
> = Peer;
