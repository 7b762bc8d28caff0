/** Where each member of v1's handler context is in v2's. `sessionId` has not moved. */
export const CONTEXT_KEYS: ReadonlyMap<string, { group: 'mcpReq' | 'http'; key: string }> = new Map([
  ['signal', { group: 'mcpReq', key: 'signal' }],
  ['requestId', { group: 'mcpReq', key: 'id' }],
  ['_meta', { group: 'mcpReq', key: '_meta' }],
  ['sendRequest', { group: 'mcpReq', key: 'send' }],
  ['sendNotification', { group: 'mcpReq', key: 'notify' }],
  ['authInfo', { group: 'http', key: 'authInfo' }],
  ['requestInfo', { group: 'http', key: 'req' }],
  ['closeSSEStream', { group: 'http', key: 'closeSSE' }],
  ['closeStandaloneSSEStream', { group: 'http', key: 'closeStandaloneSSE' }],
]);

export const isContextKey = (key: string | undefined): boolean => key === 'sessionId' || CONTEXT_KEYS.has(key ?? '');

export const hasMoved = (key: string | undefined): boolean => CONTEXT_KEYS.has(key ?? '');
