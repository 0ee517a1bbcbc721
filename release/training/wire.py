"""Just enough HTTP/1.1 for both ends of the training."""

import asyncio
from collections.abc import Mapping


async def read_message(reader: asyncio.StreamReader) -> tuple[dict[str, str], bytes]:
    """The header fields, with names in lower case, and the body. The start line is under the empty name."""
    start, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().rstrip().split("\r\n")
    fields = {name.lower(): value for name, _, value in (line.partition(": ") for line in lines)} | {"": start}
    if fields.get("transfer-encoding") != "chunked":
        return fields, await reader.readexactly(int(fields.get("content-length", 0)))
    body = b""
    while size := int(await reader.readline(), 16):
        body += (await reader.readexactly(size + 2))[:-2]
    await reader.readline()
    return fields, body


def head(start: str, fields: Mapping[str, object]) -> bytes:
    return "".join([start, "\r\n", *(f"{name}: {value}\r\n" for name, value in fields.items()), "\r\n"]).encode()


def chunk(data: bytes) -> bytes:
    return b"%x\r\n%s\r\n" % (len(data), data)
