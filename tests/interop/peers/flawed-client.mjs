// usage: node flawed-client.mjs URL   Calls every tool of flawed-server.mjs, with plain fetch so that a page can too.
async function converse(url) {
  const headers = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
  let id = 0;
  const post = async (message, changes = {}) => {
    const body = JSON.stringify({ jsonrpc: '2.0', ...message });
    const response = await fetch(url, { method: 'POST', headers: { ...headers, ...changes }, body });
    await response.text();
    return response;
  };
  const ask = (method, params, changes) => post({ id: id++, method, params }, changes);

  const clientInfo = { name: 'flawed', version: '1' };
  const handshake = await ask('initialize', { protocolVersion: '2025-11-25', capabilities: {}, clientInfo });
  headers['mcp-session-id'] = handshake.headers.get('mcp-session-id');
  headers['mcp-protocol-version'] = '2025-11-25';
  await post({ method: 'notifications/initialized' }, { accept: 'application/json' });
  await ask('tools/list', {});
  for (const name of ['gzip', 'wrong-id', 'bad-output', 'no-answer', 'empty-error']) {
    await ask('tools/call', { name, arguments: {} });
  }
}

await converse(globalThis.process?.argv[2] ?? '/mcp');
