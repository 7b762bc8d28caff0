// The names that the SDK's classes take for themselves. Any other member of their instances is the project's own.
import type { Value } from '../../analysis/flow/cells.js';

const names = (...lists: string[]): ReadonlySet<string> => new Set(lists.join(' ').split(/\s+/));

const OF_PROTOCOL = `_acceptedResultTypes _assertOutboundRequestInEra _capabilities _cleanupTaskProgressHandler
  _cleanupTimeout _clearTaskQueue _customSchemaRequestMethods _enqueueTaskMessage _envelopeOutbound _experimental
  _extensionMiddleware _getRequestHandler _instructions _instrumentation _isAcceptedResultType _jsonSchemaValidator
  _middlewareFor _negotiatedProtocolVersion _negotiatedWireCodec _notificationHandlers _notificationViaCodec _oncancel
  _onclose _onerror _onnotification _onprogress _onrequest _onresponse _operationSession _options _outboundMetaEnvelope
  _outboundServerInfo _pendingDebouncedNotifications _progressHandlers _requestHandlerAbortControllers _requestHandlers
  _requestMessageId _requestMiddleware _requestResolvers _requestWithSchema _requestWithSchemaViaCodec _resetTimeout
  _resolveNonCompleteResult _resolveOutboundCodec _resolveRequestHandler _responseHandlers _sendNotificationMessage
  _setupTimeout _shouldDropInbound _startInbound _startOutbound _supportedProtocolVersions _taskMessageQueue
  _taskProgressTokens _taskStore _timeoutInfo _transport _waitForTaskUpdate _wireCodec _withMiddleware _wrapHandler`;

const OF_SERVER = `_assertPushApiInServedEra _boundFromTransport _cacheHints _clientCapabilities _clientVersion
  _inputRequestCapabilityView _inputRequiredServing _invokeInputRequiredCapableHandler _legacyInputRequiredShim
  _legacyShim _loggingLevels _ondiscover _oninitialize _registerLoggingHandler _requestStateVerify _sendElicitationLeg
  _servedModernEra _serverInfo _verifyRequestState`;

const OF_MCP_SERVER = `_completionHandlerInitialized _createRegisteredPrompt _createRegisteredResource
  _createRegisteredResourceTemplate _createRegisteredTool _experimental _maxToolInputElements _promptHandlersInitialized
  _registeredPrompts _registeredResourceTemplates _registeredResources _registeredTools _resourceHandlersInitialized
  _toolHandlersInitialized _toolInputSchemaJson`;

const OF_CLIENT = `_ajv _assertToolOutput _autoOpenedSubscription _cache _cachedKnownTaskTools _cachedRequiredTaskTools
  _cachedToolOutputValidators _callToolSteps _clientInfo _closeListeners _compileOutputValidator _connectFromPrior
  _connectNegotiated _connectPlainLegacy _defaultCacheTtlMs _deriveServerIdentity _discoverResult _endStreams
  _enforceStrictCapabilities _excludeInvalidXMcpHeaderTools _freshness _inputRequiredDriverConfig _legacyHandshake
  _listAllPages _listChangedConfig _listChangedDebounceTimers _listMaxPages _listenState _nextListenId _nextStreamId
  _openStream _pendingListChangedConfig _readResource _reportStoreError _resetConnectionState _resolveXMcpHeaderScan
  _runCloseListeners _serveFromCache _serverCapabilities _serverVersion _setupListChangedHandler
  _setupListChangedHandlers _streamState _supportedProtocolVersionsOption _versionNegotiation _walkPages`;

const OF_TRANSPORTS = `_abortCleanup _abortController _allowedHosts _allowedOrigins _applyBodyDerivedHeaders _authProvider
  _authThenStart _cancelReconnection _checkScopeChallenge _classification _closed _commonHeaders _connectAuthRetried
  _deferredResponse _dispatchWindowOpen _dispose _dpop _drained _enableDnsRebindingProtection _enableJsonResponse
  _endpoint _eventSource _eventSourceInit _eventStore _fetch _fetchWithInit _followRedirects _getNextReconnectionDelay
  _handleSseStream _hasCompletedAuthFlow _hasHandledRequest _initialized _isModernEnvelopedRequest _keepAliveMs
  _last401Response _lastUpscopingHeader _maxRequestBodySize _maxStepUpRetries _maybeWritePrimingEvent _messageQueue
  _normalizeHeaders _oauthProvider _onInsufficientScope _ondata _onerror _onsessionclosed _onsessioninitialized
  _onstdinclose _onstdouterror _options _otherTransport _process _protocolVersion _readBuffer _reconnectionOptions
  _reconnectionScheduler _reconnectionTimeout _redirectPolicy _redirects _requestContext _requestId _requestInit
  _requestListener _requestResponseMap _requestToStreamMapping _resourceMetadataUrl _responseMode _resumableStreams
  _retryInterval _scheduleReconnection _scope _scopeChallengeResolver _send _serverParams _serverRetryMs _sessionId
  _skipIssuerMetadataValidation _socket _sse _sseResponse _standaloneSseStreamId _startOrAuth _startOrAuthSse _started
  _stderrStream _stdin _stdout _stepUpAuthorize _stepUpAuthorizeInner _streamMapping _supportedProtocolVersions
  _terminalDelivered _tokenTracker _unfollowedRedirect _url _used _webStandardTransport`;

/** The private members of every release of v1, and those of v2, which a field of the project's own would overwrite. */
const UNDERSCORED: Readonly<Record<string, ReadonlySet<string>>> = {
  'mcp-server': names(OF_MCP_SERVER),
  server: names(OF_PROTOCOL, OF_SERVER),
  client: names(OF_PROTOCOL, OF_CLIENT),
  transport: names(OF_TRANSPORTS),
};

export const PRIVATE_METHODS =
  /^(validateTool(In|Out)put|executeToolHandler|createToolError|handle(PromptCompletion|ResourceCompletion|AutomaticTaskPolling)|set(Tool|Resource|Prompt|Completion)RequestHandlers?|isMessageIgnored|assertTask(Handler)?Capability)$/;

/** The public members of `McpServer` and `Server` that code replaces or calls. */
const PUBLIC_MEMBERS =
  /^(server|connect|close|transport|isConnected|experimental|use|ping|request|notification|tool|prompt|resource|register(Tool|Prompt|Resource|Capabilities)|(set|remove|fallback)(Request|Notification)Handler|on(close|error|initialized)|send(LoggingMessage|ResourceUpdated|\w+ListChanged)|get(Client\w+|Capabilities|NegotiatedProtocolVersion)|elicitInput|createMessage|listRoots)$/;

export const isRemovedMethod = (name: string): boolean => /^(tool|prompt|resource)$/.test(name);

export const isPrivateMember = ({ role = '' }: Value, key: string): boolean =>
  role in UNDERSCORED && (UNDERSCORED[role]!.has(key) || (role !== 'transport' && PRIVATE_METHODS.test(key)));

/** Whether a member of a server is one that the project has put there. */
export const isAddedMember = (owner: Value, key: string): boolean =>
  (owner.role === 'mcp-server' || owner.role === 'server') && !PUBLIC_MEMBERS.test(key) && !isPrivateMember(owner, key);
