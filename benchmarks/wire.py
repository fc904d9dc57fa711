"""A load generator that costs little, since it shares its cores with the server."""

import asyncio
import re
from contextlib import asynccontextmanager

from benchmarks.workloads import item_names


def bodies(winner, loser, size):
    """NDJSON bodies of `size` events each, between items given by number."""
    names = item_names(int(max(winner.max(), loser.max())) + 1).to_list()
    lines = [
        f'{{"a":"{names[a]}","b":"{names[b]}","winner":"a"}}\n'
        for a, b in zip(winner.tolist(), loser.tolist(), strict=True)
    ]
    return ["".join(lines[k : k + size]).encode() for k in range(0, len(lines) - size + 1, size)]


@asynccontextmanager
async def poster(port, board):
    """Yield a function that posts a body on one connection, and returns once it is accepted."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    start = f"POST /v1/boards/{board}/events HTTP/1.1\r\nHost: localhost\r\n".encode()

    async def post(body):
        writer.write(b"%sContent-Length: %d\r\n\r\n%s" % (start, len(body), body))
        headers = await reader.readuntil(b"\r\n\r\n")
        answer = await reader.readexactly(int(re.search(rb"content-length: (\d+)", headers)[1]))
        assert answer.startswith(b'{"accepted":%d,"rejected":[]' % body.count(b"\n")), answer

    try:
        yield post
    finally:
        writer.close()
