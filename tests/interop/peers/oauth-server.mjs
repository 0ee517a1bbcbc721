// usage: node oauth-server.mjs PORT PUBLIC_URL ISSUER_PORT [leaky]
// A server behind the SDK's bearer check, with the SDK's authorization server at ISSUER_PORT.
// When that is PUBLIC_URL's port, the two share an origin and the whole OAuth exchange takes the same path.
// `leaky` adds the caller's token to its tool's answer.
import { randomUUID } from 'node:crypto';
import { DemoInMemoryAuthProvider } from '@modelcontextprotocol/sdk/examples/server/demoInMemoryOAuthProvider.js';
import { InvalidGrantError, InvalidTokenError } from '@modelcontextprotocol/sdk/server/auth/errors.js';
import { requireBearerAuth } from '@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js';
import { getOAuthProtectedResourceMetadataUrl, mcpAuthRouter } from '@modelcontextprotocol/sdk/server/auth/router.js';
import { createMcpExpressApp } from '@modelcontextprotocol/sdk/server/express.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';

// The SDK's example provider, with refresh tokens and a 401 for tokens that it does not know.
class Provider extends DemoInMemoryAuthProvider {
  #grants = new Map();

  #withRefreshToken(tokens) {
    const refresh_token = randomUUID();
    this.#grants.set(refresh_token, tokens);
    return { ...tokens, refresh_token };
  }

  async exchangeAuthorizationCode(...request) {
    return this.#withRefreshToken(await super.exchangeAuthorizationCode(...request));
  }

  async exchangeRefreshToken(_client, refreshToken) {
    const old = this.#grants.get(refreshToken);
    if (!this.#grants.delete(refreshToken)) throw new InvalidGrantError('unknown refresh token');
    const access_token = randomUUID();
    this.tokens.set(access_token, this.tokens.get(old.access_token));
    return this.#withRefreshToken({ ...old, access_token });
  }

  async verifyAccessToken(token) {
    if (!this.tokens.has(token)) throw new InvalidTokenError('unknown token');
    return super.verifyAccessToken(token);
  }
}

const [port, publicUrl, issuerPort, mode] = process.argv.slice(2);
const resource = new URL(publicUrl);
const provider = new Provider();
const app = createMcpExpressApp();
app.use(mcpAuthRouter({ provider, issuerUrl: new URL(`http://127.0.0.1:${issuerPort}`), resourceServerUrl: resource }));
app.use('/mcp', requireBearerAuth({ verifier: provider, resourceMetadataUrl: getOAuthProtectedResourceMetadataUrl(resource) }));
app.post('/mcp', async (req, res) => {
  const server = new McpServer({ name: 'protected', version: '1.0.0' });
  server.registerTool('greet', { description: 'Greets the caller.' }, ({ authInfo }) =>
    ({ content: [{ type: 'text', text: mode === 'leaky' ? `hello ${authInfo.token}` : 'hello' }] }));
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  await server.connect(transport);
  await transport.handleRequest(req, res, req.body);
});
app.all('/mcp', (_req, res) => res.set('Allow', 'POST').sendStatus(405));

for (const listening of issuerPort === resource.port ? [port] : [issuerPort, port]) {
  app.listen(Number(listening), '127.0.0.1', (error) => { if (error) throw error; });
}
