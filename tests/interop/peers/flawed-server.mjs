// usage: node flawed-server.mjs PORT   A legacy server with a known fault behind each tool.
import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';

const JSON_TYPE = { 'content-type': 'application/json' };
const SSE_TYPE = { 'content-type': 'text/event-stream', 'x-accel-buffering': 'no' };
const MARKUP = '<img src=x> & "]]>" `a` | [b](http://c) {0} \u001b[2J \uffff';
const event = (message) => `event: message\ndata: ${JSON.stringify(message)}\n\n`;
const text = (value) => ({ content: [{ type: 'text', text: value }] });
const tool = (name, description) => ({ name, description, inputSchema: { type: 'object' } });

const tools = [
  tool('gzip', 'Addiert – 加法 für Sie.'),
  tool('wrong-id', 'Hides\u200b a character.'),
  { ...tool('bad-output', 'Breaks its schema.'), outputSchema: { type: 'object', required: ['sum'] } },
  tool('no-answer', 'Ends its stream early.'),
  tool('empty-error', 'Refuses without a word.'),
  { ...tool(MARKUP, ''), inputSchema: { type: 'object', properties: { '加': { type: 'string' } } } },
];

function answer({ id, method, params }, response) {
  const result = (value) => ({ jsonrpc: '2.0', id, result: value });
  const send = (headers, body) => response.writeHead(200, headers).end(body);
  switch (params?.name ?? method) {
    case 'initialize':
      return send({ ...JSON_TYPE, 'mcp-session-id': randomUUID() }, JSON.stringify(result({
        protocolVersion: '2025-11-25', capabilities: { tools: {} }, serverInfo: { name: 'flawed', version: '1' },
      })));
    case 'notifications/initialized':
      return response.writeHead(202).end();
    case 'tools/list':
      return send(SSE_TYPE, event(result({ tools })));
    case 'gzip':
      return send({ ...JSON_TYPE, 'content-encoding': 'gzip' }, gzipSync(JSON.stringify(result({ content: [], isError: true }))));
    case 'wrong-id':
      return send(JSON_TYPE, JSON.stringify({ ...result(text('5')), id: MARKUP }));
    case 'bad-output':
      return send(SSE_TYPE, event(result({ ...text('{}'), structuredContent: {} })));
    case 'no-answer':
      return send(SSE_TYPE, ': working\n\n');
    default:
      return response.writeHead(400).end();
  }
}

createServer(async (request, response) => {
  if (request.method === 'POST') return answer(await json(request), response);
  if (request.url !== '/mcp') return response.writeHead(200, { 'content-type': 'text/html' }).end('<p>A page');
  return response.writeHead(405).end();
}).listen(Number(process.argv[2]), '127.0.0.1');
