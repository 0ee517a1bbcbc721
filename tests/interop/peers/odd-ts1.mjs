// usage: node odd-ts1.mjs PLAN
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { drive } from './odd-drive.mjs';

await drive(async (url) => {
  const client = new Client({ name: 'odd-ts1', version: '1.0.0' });
  await client.connect(new StreamableHTTPClientTransport(new URL(url)));
  async function list(cursor) {
    const { tools, nextCursor } = await client.listTools({ cursor });
    const page = tools.map((tool) => ({ ...tool, call: (values) => client.callTool({ name: tool.name, arguments: values }) }));
    return nextCursor === undefined ? page : [...page, ...(await list(nextCursor))];
  }
  return { list, close: () => client.close() };
});
