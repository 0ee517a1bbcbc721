// usage: node odd-ai-sdk.mjs PLAN
import { createMCPClient } from '@ai-sdk/mcp';
import { drive } from './odd-drive.mjs';

async function call(tool, input) {
  const output = await tool.execute(input, { toolCallId: 'odd', messages: [] });
  return tool.toModelOutput({ toolCallId: 'odd', input, output });
}

await drive(async (url) => {
  const client = await createMCPClient({ transport: { type: 'http', url } });
  const list = async () =>
    Object.entries(await client.tools()).map(([name, tool]) => ({
      name,
      description: tool.description,
      inputSchema: tool.inputSchema.jsonSchema,
      call: (values) => call(tool, values),
    }));
  return { list, close: () => client.close() };
});
