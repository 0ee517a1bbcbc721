"""One healthy conversation with a calc server or server-everything; exits non-zero on a wrong answer."""

from mcp import StdioServerParameters

CALC = [("add", {"a": 2, "b": 3}), ("divide", {"a": 1, "b": 0}), ("stats", {"a": 2, "b": 3}), ("slow", {})]
EVERYTHING = [
    ("get-sum", {"a": 2, "b": 3}),
    ("get-sum", {"a": "x", "b": 0}),
    ("get-structured-content", {"location": "Chicago"}),
    ("trigger-long-running-operation", {"duration": 0.6, "steps": 3}),
]


def url_or_command(target):
    return StdioServerParameters.model_validate_json(target) if target.startswith("{") else target


async def drive(client, version):
    print("connect", version)
    names = sorted(tool.name for tool in (await client.list_tools()).tools)
    print("list", ",".join(names))
    add, fail, structured, slow = CALC if "add" in names else EVERYTHING
    seen = []

    async def run(step, **options):
        return (await client.call_tool(*step, **options)).model_dump(by_alias=True)

    async def on_progress(progress, total, message):
        seen.append(f"{progress:g}")

    total = (await run(add))["content"][0]["text"]
    assert "5" in total
    print("call", total)
    assert (await run(fail))["isError"]
    print("error isError")
    print("structured", ",".join(sorted((await run(structured))["structuredContent"])))
    assert not (await run(slow, progress_callback=on_progress))["isError"]
    # Only the first two: server-everything sends the last one together with the result, which races.
    print("progress", ",".join(seen[:2]) or "none")
