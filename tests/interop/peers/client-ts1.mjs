// usage: node client-ts1.mjs URL|COMMAND_JSON [sse]
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { drive } from './drive.mjs';
import { transport } from './transport-ts1.mjs';

const client = new Client({ name: 'driver-ts1', version: '1.0.0' });
await drive(client, transport, (params, options) => client.callTool(params, undefined, options));
