"""usage: python client_py2.py URL [auto|legacy|2026-07-28]   (mcp 2.x; auto is the SDK's default)"""

import sys

import anyio
from mcp import Client

from drive import drive


async def main(url, mode="auto"):
    async with Client(url, mode=mode) as client:
        await drive(client, client.protocol_version)
    print("close ok")


anyio.run(main, *sys.argv[1:])
