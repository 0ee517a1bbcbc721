"""usage: python3 -m training BINARY   Sends varied traffic through an instrumented build, all on loopback.

The compiler optimises what runs here. So it should resemble what users send, and must not resemble the benchmarks.
"""

import asyncio
import re
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager

from training.agent import Agent
from training.server import Server

AGENTS_AT_ONCE = 48
_SELF_SIGNED = (
    "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=127.0.0.1 -days 90 "
    "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
)


@asynccontextmanager
async def proxy(binary: str, upstream: str, *options: str) -> AsyncIterator[int]:
    """Gives its port. It is stopped gently, since it writes its profile on the way out."""
    command = [binary, "proxy", "--upstream", upstream, "--listen=127.0.0.1:0", "--admin=127.0.0.1:0", "--threads=1"]
    process = await asyncio.create_subprocess_exec(
        *command, *options, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    try:
        assert process.stderr
        said = (await process.stderr.readline()).decode()
        port = re.search(r"listening on \w+://127\.0\.0\.1:(\d+)", said)
        if not port:
            raise RuntimeError(f"the proxy did not start: {said}")
        yield int(port[1])
    finally:
        if process.returncode is None:
            process.terminate()
        await process.communicate()


async def send_agents(port: int, visits: range) -> None:
    async def take_turns(seeds: Iterator[int]) -> None:
        for seed in seeds:
            await Agent(seed, *await asyncio.open_connection("127.0.0.1", port)).visit()

    seeds = iter(visits)
    await asyncio.gather(*(take_turns(seeds) for _ in range(AGENTS_AT_ONCE)))


async def main(binary: str, folder: str) -> None:
    server = await asyncio.start_server(Server().serve, "127.0.0.1", 0)
    url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/mcp"
    async with proxy(binary, url) as port:
        await send_agents(port, range(700))

    # Two in a row speak TLS and HTTP/2 to each other, and the second keeps a data folder.
    certificate, key = f"{folder}/certificate.pem", f"{folder}/key.pem"
    subprocess.run([*_SELF_SIGNED.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    async with (
        proxy(binary, url, "--tls-cert", certificate, "--tls-key", key, "--data-dir", f"{folder}/data") as secure,
        proxy(binary, f"https://127.0.0.1:{secure}/mcp", "--upstream-ca", certificate) as port,
    ):
        await send_agents(port, range(700, 780))

    # Its server signs clients in, and has faults of many kinds.
    subprocess.run([binary, "demo", "--once"], check=True, stdout=subprocess.DEVNULL)


with tempfile.TemporaryDirectory() as scratch:
    asyncio.run(main(sys.argv[1], scratch))
