// One healthy conversation with a calc server or server-everything; exits non-zero on a wrong answer.
import assert from 'node:assert/strict';

export async function drive(client, transport, call) {
  await client.connect(transport);
  console.log(`connect ${client.getNegotiatedProtocolVersion?.() ?? transport.protocolVersion ?? 'ok'}`);
  const names = (await client.listTools()).tools.map((tool) => tool.name).sort();
  console.log(`list ${names.join(',')}`);
  const [add, fail, structured, slow] = names.includes('add')
    ? [['add', { a: 2, b: 3 }], ['divide', { a: 1, b: 0 }], ['stats', { a: 2, b: 3 }], ['slow', {}]]
    : [['get-sum', { a: 2, b: 3 }], ['get-sum', { a: 'x', b: 0 }], ['get-structured-content', { location: 'Chicago' }],
       ['trigger-long-running-operation', { duration: 0.6, steps: 3 }]];
  const run = ([name, args], options) => call({ name, arguments: args }, options);

  const sum = (await run(add)).content[0].text;
  assert.match(sum, /5/);
  console.log(`call ${sum}`);
  assert.equal((await run(fail)).isError, true);
  console.log('error isError');
  console.log(`structured ${Object.keys((await run(structured)).structuredContent).sort().join(',')}`);
  const seen = [];
  assert.ok(!(await run(slow, { onprogress: ({ progress }) => seen.push(progress) })).isError);
  // Only the first two: server-everything sends the last one together with the result, which races.
  console.log(`progress ${seen.slice(0, 2).join(',') || 'none'}`);
  await transport.terminateSession?.();
  await client.close();
  console.log('close ok');
}
