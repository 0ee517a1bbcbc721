// The transport that the command line asks for: URL [sse]
import { SSEClientTransport } from '@modelcontextprotocol/sdk/client/sse.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';

const [url, mode] = process.argv.slice(2);
export const transport = new (mode === 'sse' ? SSEClientTransport : StreamableHTTPClientTransport)(new URL(url));
