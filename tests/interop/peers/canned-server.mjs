// usage: node canned-server.mjs PORT TOOLS_FILE
// Serves each tool's `result` as it is written, which an SDK's server would refuse to do.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

const [port, file] = process.argv.slice(2);
const tools = JSON.parse(readFileSync(file, 'utf8'));
const describe = ({ name, outputSchema }) => ({ name, description: 'Gives a value.', inputSchema: { type: 'object', properties: {} }, outputSchema });
const methods = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'canned', version: '1' } }),
  'tools/list': () => ({ tools: tools.map(describe) }),
  'tools/call': ({ name }) => tools.find((tool) => tool.name === name).result,
};
createServer(async (request, response) => {
  if (request.method !== 'POST') return response.writeHead(405).end();
  const { id, method, params } = await json(request);
  if (id === undefined) return response.writeHead(202).end();
  response.writeHead(200, { 'Content-Type': 'application/json' });
  response.end(JSON.stringify({ jsonrpc: '2.0', id, result: methods[method](params) }));
}).listen(Number(port), '127.0.0.1');
