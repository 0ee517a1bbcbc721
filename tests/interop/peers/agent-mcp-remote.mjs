// usage: node agent-mcp-remote.mjs URL CONNECTIONS   Prints the tools and the sum that each connection got.
// Starts mcp-remote as a desktop client does, and speaks to it over stdio.
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

const [url, connections] = process.argv.slice(2);
// It would keep its state in the home folder.
const env = { MCP_REMOTE_CONFIG_DIR: process.cwd() };
for (let connection = 0; connection < Number(connections); connection++) {
  const client = new Client({ name: 'desktop', version: '1.0.0' });
  await client.connect(new StdioClientTransport({ command: 'mcp-remote', args: [url], env }));
  const names = [];
  let cursor;
  do {
    const page = await client.listTools({ cursor });
    names.push(...page.tools.map((tool) => tool.name));
    cursor = page.nextCursor;
  } while (cursor !== undefined);
  const { content } = await client.callTool({ name: 'add', arguments: { a: 2, b: 3 } });
  console.log(names.sort().join(','), content[0].text);
  await client.close();
}
