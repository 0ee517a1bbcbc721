// usage: node tour-client-ts1.mjs URL|COMMAND_JSON [sse]   Uses the features of server-everything that drive.mjs does not.
import assert from 'node:assert/strict';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import * as types from '@modelcontextprotocol/sdk/types.js';
import { transport } from './transport-ts1.mjs';

const client = new Client({ name: 'tour-ts1', version: '1.0.0' }, { capabilities: { sampling: {}, elicitation: {} } });
client.setRequestHandler(types.CreateMessageRequestSchema, () =>
  ({ role: 'assistant', model: 'none', content: { type: 'text', text: 'sampled' } }));
client.setRequestHandler(types.ElicitRequestSchema, () => ({ action: 'accept', content: { name: 'tester' } }));
await client.connect(transport);
await client.ping();
await client.setLoggingLevel('debug');
console.log((await client.listTools()).tools.map(({ name }) => name).join());

for (const [name, input] of Object.entries({
  'echo': { message: 'héllo\n世界 \u2028' },
  'get-annotated-message': { messageType: 'error', includeImage: true },
  'get-resource-links': {},
  'get-resource-reference': { resourceType: 'Blob' },
  'get-tiny-image': {},
  'trigger-sampling-request': { prompt: 'a prompt' },
  'trigger-elicitation-request': {},
})) {
  const { content, isError } = await client.callTool({ name, arguments: input });
  assert.ok(!isError, JSON.stringify(content));
  console.log(name, content.map(({ type, text }) => text ?? type));
}

const { resources } = await client.listResources();
console.log((await client.readResource({ uri: resources[0].uri })).contents[0].text.length);
await client.subscribeResource({ uri: resources[0].uri });
await client.unsubscribeResource({ uri: resources[0].uri });
console.log((await client.listResourceTemplates()).resourceTemplates.map(({ uriTemplate }) => uriTemplate));
console.log((await client.listPrompts()).prompts.map(({ name }) => name));
console.log((await client.getPrompt({ name: 'args-prompt', arguments: { city: 'Oslo' } })).messages[0].content);
console.log(await client.complete({
  ref: { type: 'ref/prompt', name: 'completable-prompt' },
  argument: { name: 'department', value: 'E' },
}));

const research = { name: 'simulate-research-query', arguments: { topic: 'proxies' } };
let last;
for await (last of client.experimental.tasks.callToolStream(research, undefined, { task: {} }));
assert.equal(last.type, 'result');
console.log('task done');

await transport.terminateSession?.();
await client.close();
