// Packages that build or host an MCP server with a copy of the SDK of their own.
const FRAMEWORKS =
  /^(agents\/mcp|mcp-handler|@vercel\/mcp-adapter|fastmcp|litemcp|mcp-framework|xmcp|workers-mcp|mcp-proxy|@rekog\/mcp-nest|@hono\/mcp|@smithery\/sdk|@mastra\/mcp|@modelcontextprotocol\/ext-apps\/server)($|[/.])/;

export const isFramework = (module: string | undefined): boolean => module !== undefined && FRAMEWORKS.test(module);
