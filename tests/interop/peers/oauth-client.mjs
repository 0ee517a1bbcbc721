// usage: node oauth-client.mjs URL
// Discovers, registers, authorizes, calls a tool, refreshes its token and calls again.
// Prints the answers and every secret that it held, as JSON.
import assert from 'node:assert/strict';
import { UnauthorizedError } from '@modelcontextprotocol/sdk/client/auth.js';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';

const secrets = {};
const held = {};
const keep = (kind, value) => { secrets[kind] = [...new Set([...secrets[kind] ?? [], value])]; };
// Never requested: the code is read from the redirect.
const redirectUrl = 'http://127.0.0.1/callback';
const authProvider = {
  redirectUrl,
  clientMetadata: {
    redirect_uris: [redirectUrl],
    grant_types: ['authorization_code', 'refresh_token'],
    token_endpoint_auth_method: 'client_secret_post',
  },
  clientInformation: () => held.client,
  tokens: () => held.tokens,
  codeVerifier: () => secrets.code_verifier.at(-1),
  saveCodeVerifier: (verifier) => keep('code_verifier', verifier),
  saveClientInformation(client) {
    held.client = client;
    keep('client_secret', client.client_secret);
  },
  saveTokens(tokens) {
    held.tokens = tokens;
    keep('access_token', tokens.access_token);
    keep('refresh_token', tokens.refresh_token);
  },
  async redirectToAuthorization(url) {
    const { headers } = await fetch(url, { redirect: 'manual' });
    keep('code', new URL(headers.get('location')).searchParams.get('code'));
  },
};

const transport = () => new StreamableHTTPClientTransport(new URL(process.argv[2]), { authProvider });
const client = () => new Client({ name: 'driver-oauth', version: '1.0.0' });

async function greet() {
  const connected = client();
  await connected.connect(transport());
  await connected.listTools();
  const { content } = await connected.callTool({ name: 'greet', arguments: {} });
  await connected.close();
  return content[0].text;
}

const refused = transport();
await assert.rejects(client().connect(refused), UnauthorizedError);
await refused.finishAuth(secrets.code[0]);
const answers = [await greet()];
held.tokens = { ...held.tokens, access_token: 'no-longer-a-valid-access-token' };
answers.push(await greet());
console.log(JSON.stringify({ answers, secrets }));
