// usage: node everything.mjs PORT [sse] | stdio
// Runs the stock server-everything, which has no host option and would bind every interface.
import net from 'node:net';

const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (port, ...rest) {
  return listen.call(this, Number(port), '127.0.0.1', ...rest);
};
// Its get-env tool returns the environment, and its gzip tool fetches any URL by default.
for (const key of Object.keys(process.env)) delete process.env[key];
process.env.GZIP_ALLOWED_DOMAINS = 'none.invalid';
const [port, mode = port === 'stdio' ? port : 'streamableHttp'] = process.argv.slice(2);
process.env.PORT = port;
await import(`@modelcontextprotocol/server-everything/dist/transports/${mode}.js`);
