// Every export of @modelcontextprotocol/sdk 1.32 outside `experimental/`. A test checks it against both SDKs.

export interface ExportGroup {
  /** The path under the package, without its extension. */
  module: string;
  /** The v2 entry point under the npm scope. `either`: both `server` and `client`. `none`: removed. */
  home: string;
  values?: string;
  types?: string;
}

export const V1_EXPORTS: readonly ExportGroup[] = [
  {
    module: 'client/auth-extensions',
    home: 'client',
    values: 'createPrivateKeyJwtAuth ClientCredentialsProvider PrivateKeyJwtProvider StaticPrivateKeyJwtProvider',
    types: 'ClientCredentialsProviderOptions PrivateKeyJwtProviderOptions StaticPrivateKeyJwtProviderOptions',
  },
  {
    module: 'client/auth',
    home: 'client',
    values: `
      selectClientAuthMethod parseErrorResponse auth isHttpsUrl selectResourceURL extractWWWAuthenticateParams
      extractResourceMetadataUrl discoverOAuthProtectedResourceMetadata discoverOAuthMetadata buildDiscoveryUrls
      discoverAuthorizationServerMetadata discoverOAuthServerInfo startAuthorization
      prepareAuthorizationCodeRequest exchangeAuthorization refreshAuthorization fetchToken registerClient
      UnauthorizedError`,
    types: 'AddClientAuthentication OAuthClientProvider OAuthDiscoveryState AuthResult OAuthServerInfo',
  },
  { module: 'client/index', home: 'client', values: 'getSupportedElicitationModes Client', types: 'ClientOptions' },
  {
    module: 'client/middleware',
    home: 'client',
    values: 'withOAuth withLogging applyMiddlewares createMiddleware',
    types: 'Middleware RequestLogger LoggingOptions',
  },
  { module: 'client/sse', home: 'client', values: 'SseError SSEClientTransport', types: 'SSEClientTransportOptions' },
  {
    module: 'client/stdio',
    home: 'client/stdio',
    values: 'getDefaultEnvironment DEFAULT_INHERITED_ENV_VARS StdioClientTransport',
    types: 'StdioServerParameters',
  },
  {
    module: 'client/streamableHttp',
    home: 'client',
    values: 'StreamableHTTPError StreamableHTTPClientTransport',
    types: 'StartSSEOptions StreamableHTTPReconnectionOptions StreamableHTTPClientTransportOptions',
  },
  { module: 'client/websocket', home: 'none', values: 'WebSocketClientTransport' },
  { module: 'inMemory', home: 'either', values: 'InMemoryTransport' },
  { module: 'server/auth/clients', home: 'server-legacy/auth', types: 'OAuthRegisteredClientsStore' },
  {
    module: 'server/auth/errors',
    home: 'server-legacy/auth',
    values: `
      OAuthError InvalidRequestError InvalidClientError InvalidGrantError UnauthorizedClientError
      UnsupportedGrantTypeError InvalidScopeError AccessDeniedError ServerError TemporarilyUnavailableError
      UnsupportedResponseTypeError UnsupportedTokenTypeError InvalidTokenError MethodNotAllowedError
      TooManyRequestsError InvalidClientMetadataError InsufficientScopeError InvalidTargetError CustomOAuthError
      OAUTH_ERRORS`,
  },
  {
    module: 'server/auth/handlers/authorize',
    home: 'server-legacy/auth',
    values: 'redirectUriMatches authorizationHandler',
    types: 'AuthorizationHandlerOptions',
  },
  { module: 'server/auth/handlers/metadata', home: 'server-legacy/auth', values: 'metadataHandler' },
  {
    module: 'server/auth/handlers/register',
    home: 'server-legacy/auth',
    values: 'clientRegistrationHandler',
    types: 'ClientRegistrationHandlerOptions',
  },
  {
    module: 'server/auth/handlers/revoke',
    home: 'server-legacy/auth',
    values: 'revocationHandler',
    types: 'RevocationHandlerOptions',
  },
  {
    module: 'server/auth/handlers/token',
    home: 'server-legacy/auth',
    values: 'tokenHandler',
    types: 'TokenHandlerOptions',
  },
  { module: 'server/auth/middleware/allowedMethods', home: 'server-legacy/auth', values: 'allowedMethods' },
  {
    module: 'server/auth/middleware/bearerAuth',
    home: 'server-legacy/auth',
    values: 'requireBearerAuth',
    types: 'BearerAuthMiddlewareOptions',
  },
  {
    module: 'server/auth/middleware/clientAuth',
    home: 'server-legacy/auth',
    values: 'authenticateClient',
    types: 'ClientAuthenticationMiddlewareOptions',
  },
  {
    module: 'server/auth/provider',
    home: 'server-legacy/auth',
    types: 'AuthorizationParams OAuthServerProvider OAuthTokenVerifier',
  },
  {
    module: 'server/auth/providers/proxyProvider',
    home: 'server-legacy/auth',
    values: 'ProxyOAuthServerProvider',
    types: 'ProxyEndpoints ProxyOptions',
  },
  {
    module: 'server/auth/router',
    home: 'server-legacy/auth',
    values: 'mcpAuthRouter mcpAuthMetadataRouter getOAuthProtectedResourceMetadataUrl createOAuthMetadata',
    types: 'AuthRouterOptions AuthMetadataOptions',
  },
  { module: 'server/auth/types', home: 'either', types: 'AuthInfo' },
  {
    module: 'server/completable',
    home: 'server',
    values: 'completable isCompletable',
    types: 'CompleteCallback CompletableSchema',
  },
  {
    module: 'server/completable',
    home: 'none',
    values: 'getCompleter unwrapCompletable COMPLETABLE_SYMBOL McpZodTypeKind',
    types: 'CompletableMeta CompletableDef',
  },
  { module: 'server/express', home: 'express', values: 'createMcpExpressApp', types: 'CreateMcpExpressAppOptions' },
  { module: 'server/index', home: 'server', values: 'Server', types: 'ServerOptions' },
  {
    module: 'server/mcp',
    home: 'server',
    values: 'McpServer ResourceTemplate',
    types: `
      McpServerOptions CompleteResourceTemplateCallback BaseToolCallback ToolCallback AnyToolHandler
      RegisteredTool ResourceMetadata ListResourcesCallback ReadResourceCallback RegisteredResource
      ReadResourceTemplateCallback RegisteredResourceTemplate PromptCallback RegisteredPrompt`,
  },
  {
    module: 'server/middleware/hostHeaderValidation',
    home: 'express',
    values: 'hostHeaderValidation localhostHostValidation',
  },
  {
    module: 'server/requestBody',
    home: 'none',
    values: 'requestBodyTooLargeMessage resolveMaxRequestBodySize MAX_BATCH_SIZE',
  },
  { module: 'server/requestBody', home: 'server', values: 'readRequestBody DEFAULT_MAX_REQUEST_BODY_SIZE' },
  {
    module: 'server/sessionEventStore',
    home: 'none',
    values: 'sessionEventStore STANDALONE_STREAM_ID',
    types: 'SessionEventStore',
  },
  { module: 'server/sse', home: 'server-legacy/sse', values: 'SSEServerTransport', types: 'SSEServerTransportOptions' },
  { module: 'server/sseKeepAlive', home: 'none', values: 'armSseKeepAlive DEFAULT_SSE_KEEP_ALIVE_MS' },
  { module: 'server/stdio', home: 'server/stdio', values: 'StdioServerTransport' },
  { module: 'server/streamableHttp', home: 'server', types: 'EventStore StreamId EventId' },
  {
    module: 'server/streamableHttp',
    home: 'node',
    values: 'StreamableHTTPServerTransport',
    types: 'StreamableHTTPServerTransportOptions',
  },
  {
    module: 'server/webStandardStreamableHttp',
    home: 'server',
    values: 'WebStandardStreamableHTTPServerTransport',
    types: 'StreamId EventId EventStore WebStandardStreamableHTTPServerTransportOptions HandleRequestOptions',
  },
  {
    module: 'server/zod-compat',
    home: 'none',
    values: `
      isZ4Schema objectFromShape safeParse safeParseAsync getObjectShape normalizeObjectSchema
      getParseErrorMessage getSchemaDescription isSchemaOptional getLiteralValue`,
    types:
      'AnySchema AnyObjectSchema ZodRawShapeCompat ZodV3Internal ZodV4Internal SchemaOutput SchemaInput ShapeOutput',
  },
  {
    module: 'server/zod-json-schema-compat',
    home: 'none',
    values: 'toJsonSchemaCompat getMethodLiteral parseWithCompat',
  },
  { module: 'shared/auth-utils', home: 'either', values: 'resourceUrlFromServerUrl checkResourceAllowed' },
  { module: 'shared/auth', home: 'none', values: 'SafeUrlSchema OptionalSafeUrlSchema' },
  {
    module: 'shared/auth',
    home: 'core',
    values: `
      OAuthProtectedResourceMetadataSchema OAuthMetadataSchema OpenIdProviderMetadataSchema
      OpenIdProviderDiscoveryMetadataSchema OAuthTokensSchema OAuthErrorResponseSchema OAuthClientMetadataSchema
      OAuthClientInformationSchema OAuthClientInformationFullSchema OAuthClientRegistrationErrorSchema
      OAuthTokenRevocationRequestSchema`,
  },
  {
    module: 'shared/auth',
    home: 'either',
    types: `
      OAuthMetadata OpenIdProviderMetadata OpenIdProviderDiscoveryMetadata OAuthTokens OAuthErrorResponse
      OAuthClientMetadata OAuthClientInformation OAuthClientInformationFull OAuthClientInformationMixed
      OAuthClientRegistrationError OAuthTokenRevocationRequest OAuthProtectedResourceMetadata
      AuthorizationServerMetadata`,
  },
  { module: 'shared/mediaType', home: 'none', values: 'mediaTypeEssence' },
  { module: 'shared/mediaType', home: 'either', values: 'isJsonContentType' },
  { module: 'shared/metadataUtils', home: 'either', values: 'getDisplayName' },
  {
    module: 'shared/protocol',
    home: 'either',
    values: 'mergeCapabilities DEFAULT_REQUEST_TIMEOUT_MSEC Protocol',
    types: 'ProgressCallback ProtocolOptions RequestOptions NotificationOptions RequestHandlerExtra',
  },
  { module: 'shared/protocol', home: 'none', types: 'TaskRequestOptions RequestTaskStore' },
  {
    module: 'shared/responseMessage',
    home: 'none',
    values: 'toArrayAsync takeResult',
    types: `
      BaseResponseMessage TaskStatusMessage TaskCreatedMessage ResultMessage ErrorMessage ResponseMessage
      AsyncGeneratorValue`,
  },
  {
    module: 'shared/stdio',
    home: 'either',
    values: 'deserializeMessage serializeMessage STDIO_DEFAULT_MAX_BUFFER_SIZE ReadBuffer',
  },
  {
    module: 'shared/toolNameValidation',
    home: 'none',
    values: 'validateToolName issueToolNameWarning validateAndWarnToolName',
  },
  {
    module: 'shared/transport',
    home: 'none',
    values: `
      normalizeHeaders isWithinOrigin followWithinOrigin fetchLeavingRedirects fetchWithinOrigin
      unfollowedRedirect`,
  },
  {
    module: 'shared/transport',
    home: 'either',
    values: 'createFetchWithInit',
    types: 'FetchLike TransportSendOptions Transport',
  },
  { module: 'shared/uriTemplate', home: 'either', values: 'UriTemplate', types: 'Variables' },
  {
    module: 'types',
    home: 'either',
    values: `
      assertCompleteRequestPrompt assertCompleteRequestResourceTemplate LATEST_PROTOCOL_VERSION
      DEFAULT_NEGOTIATED_PROTOCOL_VERSION SUPPORTED_PROTOCOL_VERSIONS RELATED_TASK_META_KEY JSONRPC_VERSION
      isTaskAugmentedRequestParams isJSONRPCRequest isJSONRPCNotification isJSONRPCResultResponse
      isJSONRPCResponse ErrorCode isJSONRPCErrorResponse isJSONRPCError isInitializeRequest
      isInitializedNotification McpError UrlElicitationRequiredError`,
    types: `
      ListChangedCallback ListChangedOptions ListChangedHandlers MessageExtraInfo ProgressToken Cursor Request
      TaskAugmentedRequestParams RequestMeta Notification Result RequestId JSONRPCRequest JSONRPCNotification
      JSONRPCResponse JSONRPCErrorResponse JSONRPCError JSONRPCResultResponse JSONRPCMessage RequestParams
      NotificationParams EmptyResult CancelledNotificationParams CancelledNotification Icon Icons BaseMetadata
      Annotations Role Implementation ClientCapabilities InitializeRequestParams InitializeRequest
      ServerCapabilities InitializeResult InitializedNotification PingRequest Progress ProgressNotificationParams
      ProgressNotification Task TaskStatus TaskCreationParams TaskMetadata RelatedTaskMetadata CreateTaskResult
      TaskStatusNotificationParams TaskStatusNotification GetTaskRequest GetTaskResult GetTaskPayloadRequest
      ListTasksRequest ListTasksResult CancelTaskRequest CancelTaskResult GetTaskPayloadResult
      PaginatedRequestParams PaginatedRequest PaginatedResult ResourceContents TextResourceContents
      BlobResourceContents Resource ResourceTemplate ListResourcesRequest ListResourcesResult
      ListResourceTemplatesRequest ListResourceTemplatesResult ResourceRequestParams ReadResourceRequestParams
      ReadResourceRequest ReadResourceResult ResourceListChangedNotification SubscribeRequestParams
      SubscribeRequest UnsubscribeRequestParams UnsubscribeRequest ResourceUpdatedNotificationParams
      ResourceUpdatedNotification PromptArgument Prompt ListPromptsRequest ListPromptsResult
      GetPromptRequestParams GetPromptRequest TextContent ImageContent AudioContent ToolUseContent
      ToolResultContent EmbeddedResource ResourceLink ContentBlock PromptMessage GetPromptResult
      PromptListChangedNotification ToolAnnotations ToolExecution Tool ListToolsRequest ListToolsResult
      CallToolRequestParams CallToolResult CompatibilityCallToolResult CallToolRequest ToolListChangedNotification
      LoggingLevel SetLevelRequestParams SetLevelRequest LoggingMessageNotificationParams
      LoggingMessageNotification ToolChoice ModelHint ModelPreferences SamplingContent SamplingMessageContentBlock
      SamplingMessage CreateMessageRequestParams CreateMessageRequest CreateMessageResult
      CreateMessageResultWithTools CreateMessageRequestParamsBase CreateMessageRequestParamsWithTools
      BooleanSchema StringSchema NumberSchema EnumSchema UntitledSingleSelectEnumSchema
      TitledSingleSelectEnumSchema LegacyTitledEnumSchema UntitledMultiSelectEnumSchema
      TitledMultiSelectEnumSchema SingleSelectEnumSchema MultiSelectEnumSchema PrimitiveSchemaDefinition
      ElicitRequestParams ElicitRequestFormParams ElicitRequestURLParams ElicitRequest
      ElicitationCompleteNotificationParams ElicitationCompleteNotification ElicitResult ResourceTemplateReference
      ResourceReference PromptReference CompleteRequestParams CompleteRequest CompleteRequestResourceTemplate
      CompleteRequestPrompt CompleteResult Root ListRootsRequest ListRootsResult RootsListChangedNotification
      ClientRequest ClientNotification ClientResult ServerRequest ServerNotification ServerResult`,
  },
  {
    module: 'types',
    home: 'core',
    values: `
      ProgressTokenSchema CursorSchema TaskCreationParamsSchema TaskMetadataSchema RelatedTaskMetadataSchema
      TaskAugmentedRequestParamsSchema RequestSchema NotificationSchema ResultSchema RequestIdSchema
      JSONRPCRequestSchema JSONRPCNotificationSchema JSONRPCResultResponseSchema JSONRPCErrorResponseSchema
      JSONRPCErrorSchema JSONRPCMessageSchema JSONRPCResponseSchema EmptyResultSchema
      CancelledNotificationParamsSchema CancelledNotificationSchema IconSchema IconsSchema BaseMetadataSchema
      ImplementationSchema ClientCapabilitiesSchema InitializeRequestParamsSchema InitializeRequestSchema
      ServerCapabilitiesSchema InitializeResultSchema InitializedNotificationSchema PingRequestSchema
      ProgressSchema ProgressNotificationParamsSchema ProgressNotificationSchema PaginatedRequestParamsSchema
      PaginatedRequestSchema PaginatedResultSchema TaskStatusSchema TaskSchema CreateTaskResultSchema
      TaskStatusNotificationParamsSchema TaskStatusNotificationSchema GetTaskRequestSchema GetTaskResultSchema
      GetTaskPayloadRequestSchema GetTaskPayloadResultSchema ListTasksRequestSchema ListTasksResultSchema
      CancelTaskRequestSchema CancelTaskResultSchema ResourceContentsSchema TextResourceContentsSchema
      BlobResourceContentsSchema RoleSchema AnnotationsSchema ResourceSchema ResourceTemplateSchema
      ListResourcesRequestSchema ListResourcesResultSchema ListResourceTemplatesRequestSchema
      ListResourceTemplatesResultSchema ResourceRequestParamsSchema ReadResourceRequestParamsSchema
      ReadResourceRequestSchema ReadResourceResultSchema ResourceListChangedNotificationSchema
      SubscribeRequestParamsSchema SubscribeRequestSchema UnsubscribeRequestParamsSchema UnsubscribeRequestSchema
      ResourceUpdatedNotificationParamsSchema ResourceUpdatedNotificationSchema PromptArgumentSchema PromptSchema
      ListPromptsRequestSchema ListPromptsResultSchema GetPromptRequestParamsSchema GetPromptRequestSchema
      TextContentSchema ImageContentSchema AudioContentSchema ToolUseContentSchema EmbeddedResourceSchema
      ResourceLinkSchema ContentBlockSchema PromptMessageSchema GetPromptResultSchema
      PromptListChangedNotificationSchema ToolAnnotationsSchema ToolExecutionSchema ToolSchema
      ListToolsRequestSchema ListToolsResultSchema CallToolResultSchema CompatibilityCallToolResultSchema
      CallToolRequestParamsSchema CallToolRequestSchema ToolListChangedNotificationSchema LoggingLevelSchema
      SetLevelRequestParamsSchema SetLevelRequestSchema LoggingMessageNotificationParamsSchema
      LoggingMessageNotificationSchema ModelHintSchema ModelPreferencesSchema ToolChoiceSchema
      ToolResultContentSchema SamplingContentSchema SamplingMessageContentBlockSchema SamplingMessageSchema
      CreateMessageRequestParamsSchema CreateMessageRequestSchema CreateMessageResultSchema
      CreateMessageResultWithToolsSchema BooleanSchemaSchema StringSchemaSchema NumberSchemaSchema
      UntitledSingleSelectEnumSchemaSchema TitledSingleSelectEnumSchemaSchema LegacyTitledEnumSchemaSchema
      SingleSelectEnumSchemaSchema UntitledMultiSelectEnumSchemaSchema TitledMultiSelectEnumSchemaSchema
      MultiSelectEnumSchemaSchema EnumSchemaSchema PrimitiveSchemaDefinitionSchema ElicitRequestFormParamsSchema
      ElicitRequestURLParamsSchema ElicitRequestParamsSchema ElicitRequestSchema
      ElicitationCompleteNotificationParamsSchema ElicitationCompleteNotificationSchema ElicitResultSchema
      ResourceTemplateReferenceSchema ResourceReferenceSchema PromptReferenceSchema CompleteRequestParamsSchema
      CompleteRequestSchema CompleteResultSchema RootSchema ListRootsRequestSchema ListRootsResultSchema
      RootsListChangedNotificationSchema ClientRequestSchema ClientNotificationSchema ClientResultSchema
      ServerRequestSchema ServerNotificationSchema ServerResultSchema`,
  },
  {
    module: 'types',
    home: 'none',
    values: 'ClientTasksCapabilitySchema ServerTasksCapabilitySchema ListChangedOptionsBaseSchema',
    types: 'IsomorphicHeaders RequestInfo',
  },
  { module: 'validation/ajv-provider', home: 'server/validators/ajv', values: 'AjvJsonSchemaValidator' },
  {
    module: 'validation/cfworker-provider',
    home: 'server/validators/cf-worker',
    values: 'CfWorkerJsonSchemaValidator',
    types: 'CfWorkerSchemaDraft',
  },
  {
    module: 'validation/index',
    home: 'either',
    types: 'JsonSchemaType JsonSchemaValidator JsonSchemaValidatorResult jsonSchemaValidator',
  },
  {
    module: 'validation/types',
    home: 'either',
    types: 'JsonSchemaType JsonSchemaValidatorResult JsonSchemaValidator jsonSchemaValidator',
  },
];
