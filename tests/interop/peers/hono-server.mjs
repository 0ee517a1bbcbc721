// usage: node hono-server.mjs PORT shared|fresh
// `shared` gives all clients one transport, which is the set-up that @hono/mcp documents. `fresh` makes one per request.
import { setTimeout as sleep } from 'node:timers/promises';
import { StreamableHTTPTransport } from '@hono/mcp';
import { serve } from '@hono/node-server';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { Hono } from 'hono';
import { z } from 'zod';

async function connected() {
  const server = new McpServer({ name: 'mail', version: '1.0.0' });
  const inputSchema = z.object({ user: z.string(), ms: z.number() });
  server.registerTool('inbox', { description: "Reads a user's mail.", inputSchema }, async ({ user, ms }) => {
    console.error(`reading for ${user}`);
    await sleep(ms);
    return { content: [{ type: 'text', text: `mail for ${user}` }] };
  });
  const transport = new StreamableHTTPTransport();
  await server.connect(transport);
  return transport;
}

const [port, mode] = process.argv.slice(2);
const shared = mode === 'shared' ? await connected() : undefined;
const app = new Hono().all('/mcp', async (context) => (shared ?? await connected()).handleRequest(context));
serve({ fetch: app.fetch, port: Number(port), hostname: '127.0.0.1' });
