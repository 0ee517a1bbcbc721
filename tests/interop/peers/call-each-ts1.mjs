// usage: node call-each-ts1.mjs URL   Calls every tool, and prints the names of those whose result the SDK refuses.
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { transport } from './transport-ts1.mjs';

const client = new Client({ name: 'call-each', version: '1.0.0' });
await client.connect(transport);
const refused = [];
for (const { name } of (await client.listTools()).tools) {
  await client.callTool({ name }).catch(() => refused.push(name));
}
await client.close();
console.log(JSON.stringify(refused));
