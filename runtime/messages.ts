import type { Notification, Request as SdkRequest, Result } from '@modelcontextprotocol/server';

/** The SDK's classes no longer take the types of their messages. They are kept here, and have no effect. */
export type WithMessages<
  Peer,
  Asked extends SdkRequest = SdkRequest,
  Told extends Notification = Notification,
  Answered extends Result = Result,
> = { peer: Peer; messages: [Asked, Told, Answered] }['peer'];
