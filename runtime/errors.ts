import { ProtocolError, SdkError, SdkErrorCode } from '@modelcontextprotocol/server';

/** What SDK v1 raised as one class: an error of the protocol, a timeout, or a closed connection. */
export function isMcpError(error: unknown): error is ProtocolError | SdkError {
  if (!(error instanceof SdkError)) return error instanceof ProtocolError;
  return error.code === SdkErrorCode.RequestTimeout || error.code === SdkErrorCode.ConnectionClosed;
}
