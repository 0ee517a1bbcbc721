// usage: node features-ts1.mjs URL   Uses server-everything's media, resources, completions and tasks.
import assert from 'node:assert/strict';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { transport } from './transport-ts1.mjs';

const client = new Client({ name: 'features', version: '1.0.0' }, { capabilities: { elicitation: {}, tasks: { list: {}, cancel: {} } } });
client.setRequestHandler(ElicitRequestSchema, () => ({ action: 'decline' }));
await client.connect(transport);
await client.listTools();
await client.setLoggingLevel('error');
await client.callTool({ name: 'get-tiny-image', arguments: {} });
await client.callTool({ name: 'get-structured-content', arguments: { location: 'Chicago' } });
await client.callTool({ name: 'trigger-elicitation-request', arguments: {} });
const { content } = await client.callTool({ name: 'get-resource-links', arguments: { count: 2 } });
const { resources } = await client.listResources();
for (const { uri } of [resources[0], ...content.filter((block) => block.uri)]) await client.readResource({ uri });
await client.listResourceTemplates();
await client.listPrompts();
await client.complete({ ref: { type: 'ref/prompt', name: 'completable-prompt' }, argument: { name: 'department', value: '' } });

const { tasks } = client.experimental;
const research = (topic) => tasks.callToolStream({ name: 'simulate-research-query', arguments: { topic } }, undefined, { task: { ttl: 60_000 } });
const { value: abandoned } = await research('ships').next();
await tasks.cancelTask(abandoned.task.taskId);
await tasks.getTask(abandoned.task.taskId);
let last;
for await (last of research('trains'));
assert.equal(last.type, 'result', JSON.stringify(last));
await tasks.listTasks();
await client.close();
