"""usage: python tour_client_py2.py URL|COMMAND_JSON auto|legacy   Uses every feature of tour_server_py2.py."""

import sys

import anyio
from mcp import Client
from mcp_types import ElicitResult, PromptReference

from drive import url_or_command


async def answer(context, params):
    return ElicitResult(action="accept", content={"name": "tester"})


async def give_up_on_a_call(client):
    with anyio.CancelScope() as call:

        async def on_progress(*_):
            call.cancel()

        await client.call_tool("hang", {}, progress_callback=on_progress)
    print("cancelled", call.cancelled_caught)


async def main(target, mode):
    async with Client(url_or_command(target), mode=mode, elicitation_callback=answer) as client:
        print(client.protocol_version, [tool.name for tool in (await client.list_tools()).tools])
        await give_up_on_a_call(client)
        for name, arguments in [("greet", {}), ("route", {"region": "west"}), ("route", {"region": " 東京 "})]:
            result = await client.call_tool(name, arguments)
            assert not result.is_error, result
            print(result.content[0].text)
        print(len((await client.call_tool("picture", {})).content[0].data))
        print([resource.uri for resource in (await client.list_resources()).resources])
        print([template.uri_template for template in (await client.list_resource_templates()).resource_templates])
        for uri in ("notes://all", "notes://by-topic/caf%C3%A9"):
            print((await client.read_resource(uri)).contents)
        print([prompt.name for prompt in (await client.list_prompts()).prompts])
        print((await client.get_prompt("review", {"language": "Rust"})).messages)
        completed = await client.complete(PromptReference(name="review"), {"name": "language", "value": "R"})
        print(completed.completion.values)
        if mode != "legacy":
            async with client.listen(resource_subscriptions=["notes://all"]) as subscription:
                await client.call_tool("touch", {})
                print(await anext(aiter(subscription)))


anyio.run(main, *sys.argv[1:])
