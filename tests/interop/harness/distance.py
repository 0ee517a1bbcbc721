"""A TCP relay that delays both directions, so that a request and a close can cross."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Thread
from urllib.parse import urlsplit


async def _carry(source: asyncio.StreamReader, sink: asyncio.StreamWriter, seconds: float) -> None:
    """Hands on each piece, and then the end, this much later."""
    clock = asyncio.get_running_loop().time
    under_way: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

    async def receive() -> None:
        with suppress(OSError):
            while piece := await source.read(65536):
                under_way.put_nowait((clock() + seconds, piece))
        under_way.put_nowait((clock() + seconds, b""))

    receiving = asyncio.create_task(receive())
    while True:
        due, piece = await under_way.get()
        await asyncio.sleep(due - clock())
        if not piece:
            break
        if not sink.is_closing():
            sink.write(piece)
    with suppress(OSError):
        sink.write_eof()
    await receiving


@contextmanager
def far_away(url: str, seconds: float) -> Iterator[str]:
    """Gives the same endpoint, this far away in each direction."""
    target = urlsplit(url)

    async def relay(from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        with suppress(OSError, asyncio.CancelledError):
            from_server, to_server = await asyncio.open_connection(target.hostname, target.port)
            await asyncio.gather(_carry(from_client, to_server, seconds), _carry(from_server, to_client, seconds))
            to_server.close()
        to_client.close()

    with asyncio.Runner() as runner:
        server = runner.run(asyncio.start_server(relay, "127.0.0.1", 0))
        loop = runner.get_loop()
        thread = Thread(target=loop.run_forever)
        thread.start()
        try:
            yield target._replace(netloc=f"127.0.0.1:{server.sockets[0].getsockname()[1]}").geturl()
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            server.close()
