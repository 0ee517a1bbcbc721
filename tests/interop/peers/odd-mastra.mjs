// usage: node odd-mastra.mjs PLAN   Mastra is installed apart from the other peers, in the folder MASTRA_MODULES.
import { createRequire } from 'node:module';
import { drive } from './odd-drive.mjs';

const { MCPClient } = createRequire(`${process.env.MASTRA_MODULES}/`)('@mastra/mcp');

async function call(tool, values) {
  const result = await tool.execute(values, {});
  if (result?.error === true) throw new Error(result.message);
  return tool.toModelOutput?.(result) ?? result;
}

await drive(async (url, key) => {
  const client = new MCPClient({ id: key, servers: { [key]: { url: new URL(url), onToolError: 'return' } } });
  const list = async () =>
    Object.entries(await client.listTools()).map(([name, tool]) => ({
      name,
      description: tool.description,
      inputSchema: tool.inputSchema['~standard'].jsonSchema.input({ target: 'draft-07' }),
      call: (values) => call(tool, values),
    }));
  return { list, close: () => client.disconnect() };
});
