// The transport that the command line asks for: URL [sse], or a server's command as JSON.
import { SSEClientTransport } from '@modelcontextprotocol/sdk/client/sse.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';

const [target, mode] = process.argv.slice(2);
export const transport = target.startsWith('{')
  ? new StdioClientTransport(JSON.parse(target))
  : new (mode === 'sse' ? SSEClientTransport : StreamableHTTPClientTransport)(new URL(target));
