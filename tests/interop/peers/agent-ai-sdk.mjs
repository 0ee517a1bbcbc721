// usage: node agent-ai-sdk.mjs URL CONNECTIONS   Prints the tools and the sum that each connection got.
import { createMCPClient } from '@ai-sdk/mcp';

const [url, connections] = process.argv.slice(2);
for (let connection = 0; connection < Number(connections); connection++) {
  const client = await createMCPClient({ transport: { type: 'http', url } });
  const tools = await client.tools();
  const { content } = await tools.add.execute({ a: 2, b: 3 }, { toolCallId: 'sum', messages: [] });
  console.log(Object.keys(tools).sort().join(','), content[0].text);
  await client.close();
}
