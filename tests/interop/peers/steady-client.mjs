// usage: node steady-client.mjs URL
// Makes short calls, three at a time, until SIGTERM; then prints how many succeeded and why any failed.
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';

let stopping = false;
process.on('SIGTERM', () => { stopping = true; });
const client = new Client({ name: 'driver-steady', version: '1.0.0' }, { versionNegotiation: { mode: 'auto' } });
await client.connect(new StreamableHTTPClientTransport(new URL(process.argv[2])));

const outcome = { succeeded: 0, failures: [] };
async function callSteadily() {
  while (!stopping) {
    // Long enough that a replica is nearly always in the middle of a call.
    await client.callTool({ name: 'slow', arguments: { steps: 1, ms: 50 } }).then(
      ({ content }) => (content[0].text === 'done' ? outcome.succeeded++ : outcome.failures.push(content[0].text)),
      (error) => outcome.failures.push(`${error.message} ${error.cause ?? ''}`),
    );
    await sleep(5);
  }
}
await Promise.all([callSteadily(), callSteadily(), callSteadily()]);
await client.close();
console.log(JSON.stringify(outcome));
