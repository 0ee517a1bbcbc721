// usage: node shop-client.mjs URL NAME CONNECTIONS CALLS   (the TypeScript SDK 1.x)
// Connects several times, and each time calls both tools of the shop with the numbers below CALLS.
// Prints how its connections and calls ended, as JSON.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { UnauthorizedError } from '@modelcontextprotocol/sdk/client/auth.js';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';

const [url, name] = process.argv.slice(2);
const [connections, calls] = process.argv.slice(4).map(Number);

// Credentials outlast the process, as a desktop client's do. Its user signs in once and is then away.
const file = `${name}.credentials.json`;
const held = existsSync(file) ? JSON.parse(readFileSync(file)) : {};
// Never requested: the code is read from the redirect.
const redirectUrl = 'http://127.0.0.1/callback';
let code;
const authProvider = {
  redirectUrl,
  clientMetadata: {
    client_name: name,
    redirect_uris: [redirectUrl],
    grant_types: ['authorization_code', 'refresh_token'],
    token_endpoint_auth_method: 'none',
  },
  clientInformation: () => held.client,
  saveClientInformation(client) { held.client = client; },
  tokens: () => held.tokens,
  saveTokens(tokens) { held.tokens = tokens; },
  codeVerifier: () => held.verifier,
  saveCodeVerifier(verifier) { held.verifier = verifier; },
  async redirectToAuthorization(address) {
    if (held.tokens) return;
    const { headers } = await fetch(address, { redirect: 'manual' });
    code = new URL(headers.get('location')).searchParams.get('code');
  },
};

async function connect() {
  const client = new Client({ name, version: '1.0.0' });
  const transport = new StreamableHTTPClientTransport(new URL(url), { authProvider });
  try {
    await client.connect(transport);
    return client;
  } catch (error) {
    if (!(error instanceof UnauthorizedError) || held.tokens) throw error;
    await transport.finishAuth(code);
    return connect();
  }
}

const outcomes = {};
const count = (outcome) => { outcomes[outcome] = (outcomes[outcome] ?? 0) + 1; };

async function shop(client) {
  const { tools } = await client.listTools();
  for (let number = 0; number < calls; number++) {
    for (const tool of tools) {
      const { isError } = await client.callTool({ name: tool.name, arguments: { number } });
      count(isError ? 'failed' : 'answered');
    }
  }
  await client.transport.terminateSession();
  await client.close();
}

for (let attempt = 0; attempt < connections; attempt++) {
  await connect().then(shop, (error) => {
    console.error(error);
    count('refused');
  });
}
writeFileSync(file, JSON.stringify(held));
console.log(JSON.stringify(outcomes));
