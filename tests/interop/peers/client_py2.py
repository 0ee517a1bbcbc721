"""usage: python client_py2.py URL|COMMAND_JSON [auto|legacy|2026-07-28]   (mcp 2.x; auto is the SDK's default)"""

import sys

import anyio
from mcp import Client

from drive import drive, url_or_command


async def main(target, mode="auto"):
    async with Client(url_or_command(target), mode=mode) as client:
        await drive(client, client.protocol_version)
    print("close ok")


anyio.run(main, *sys.argv[1:])
