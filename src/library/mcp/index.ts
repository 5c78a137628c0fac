// The entry `cjh-core/mcp` turns an MCP server's tools into the library's. `connectMcp` does it all for an HTTP server,
// and the other exports are its parts, for other transports. It needs the official SDK, `@modelcontextprotocol/client`,
// and the platform's `fetch`.

export type { Catalogue } from "./catalogue.ts";
export { connectMcp, type McpOptions, type McpServer } from "./connect.ts";
export { Connection, type Wire } from "./connection.ts";
export { bounded, HttpWire, MAX_MESSAGE_BYTES } from "./http.ts";
export { outputOf } from "./results.ts";
export { type Fitting, type ServerTool, toolsOf } from "./tools.ts";
