// usage: web-server.mjs PORT IDLE_SECONDS   Answers any call but `crash`, and refuses a large body without reading it.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

const [port, idleSeconds] = process.argv.slice(2).map(Number);

const server = createServer(async (request, response) => {
  if (request.headers['content-length'] > 100_000) {
    response.writeHead(413, { connection: 'close' }).end();
    return;
  }
  const { id, method } = await json(request);
  if (method === 'crash') {
    setTimeout(() => process.exit(1), 1000);
    return;
  }
  response.setHeader('content-type', 'application/json').end(JSON.stringify({ jsonrpc: '2.0', id, result: {} }));
});
server.keepAliveTimeout = idleSeconds * 1000;
server.listen(port, '127.0.0.1');
