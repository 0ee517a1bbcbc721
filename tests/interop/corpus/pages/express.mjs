// Prints Express's error pages, as a JSON list. Its secrets are in APP_*.
import { once } from 'node:events';
import { inspect } from 'node:util';
import express from 'express';

const settings = Object.fromEntries(Object.entries(process.env).filter(([name]) => name.startsWith('APP_')));
const app = express();
app.get('/inspect', (request) => {
  throw new Error(`orders_db_replica_2 refused ${inspect({ settings, headers: request.rawHeaders })}`);
});
app.get('/json', (request, response) => {
  response.status(500).json({ error: JSON.stringify(settings), headers: request.headers, stack: new Error().stack });
});
const server = app.listen(0, '127.0.0.1');
await once(server, 'listening');
const headers = { authorization: `Token ${settings.APP_SLACK_BOT_TOKEN}`, cookie: `sid=${settings.APP_SESSION}` };
const read = async (path) => (await fetch(`http://127.0.0.1:${server.address().port}/${path}`, { headers })).text();
console.log(JSON.stringify(await Promise.all(['inspect', 'json', 'absent'].map(read))));
server.close();
