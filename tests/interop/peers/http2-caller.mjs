// usage: http2-caller.mjs URL COUNT PAUSE_MS METHOD...
// On one HTTP/2 connection, calls each method COUNT times, side by side. Prints the statuses that each got.
import { once } from 'node:events';
import { connect } from 'node:http2';
import { setTimeout as sleep } from 'node:timers/promises';

const [url, count, pause, ...methods] = process.argv.slice(2);
const session = connect(url);
let lastId = 0;

async function call(method) {
  const stream = session.request({
    ':method': 'POST',
    ':path': new URL(url).pathname,
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
  });
  stream.end(JSON.stringify({ jsonrpc: '2.0', id: ++lastId, method }));
  const [headers] = await once(stream, 'response');
  await once(stream.resume(), 'end');
  return headers[':status'];
}

const statuses = {};
await Promise.all(
  methods.map(async (method) => {
    statuses[method] ??= [];
    for (let turn = 0; turn < Number(count); turn++) {
      statuses[method].push(await call(method));
      await sleep(Number(pause));
    }
  }),
);
console.log(JSON.stringify(statuses));
session.close();
