// Takes one client through the cases in a plan file, and prints for each what a model would be given.
import { readFileSync } from 'node:fs';

/** `connect` gives a `list` of tools, each with its `call`, and a way to `close`. */
export async function drive(connect) {
  // Some clients log to stdout.
  const print = console.log;
  console.log = console.error;
  for (const { key, url, arguments: values } of JSON.parse(readFileSync(process.argv[2], 'utf8'))) {
    const seen = { key, tools: [] };
    let client;
    try {
      client = await connect(url, key);
      seen.tools = await client.list();
      seen.result = await seen.tools.find((tool) => tool.description.startsWith('ODD-'))?.call(values);
    } catch (error) {
      seen.error = String(error);
    }
    await client?.close();
    print(JSON.stringify(seen));
  }
}
