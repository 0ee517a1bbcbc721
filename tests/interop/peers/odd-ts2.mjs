// usage: node odd-ts2.mjs PLAN
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { drive } from './odd-drive.mjs';

await drive(async (url) => {
  const client = new Client({ name: 'odd-ts2', version: '1.0.0' });
  await client.connect(new StreamableHTTPClientTransport(new URL(url)));
  async function list() {
    const { tools } = await client.listTools();
    return tools.map((tool) => ({ ...tool, call: (values) => client.callTool({ name: tool.name, arguments: values }) }));
  }
  return { list, close: () => client.close() };
});
