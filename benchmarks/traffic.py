"""Times an HTTP service on loopback, with one note a request."""

import asyncio
import json
import socket
import time
from typing import Any

import aiohttp
import numpy as np

CLIENTS = 32
_LONGEST_START = 180
_SINGLE_REQUESTS = 24


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


async def time_service(port: int, records: list[dict[str, Any]], repeats: int) -> tuple[list[float], list[float]]:
    """Per repeat: the seconds that many clients need for all the records, and a lone client's median latency."""
    bodies = [json.dumps({"records": [record]}).encode() for record in records]
    async with aiohttp.ClientSession(
        f"http://127.0.0.1:{port}", headers={"Content-Type": "application/json"}, raise_for_status=True
    ) as session:

        async def send(body: bytes) -> float:
            started = time.perf_counter()
            async with session.post("/v1/diagnose", data=body) as response:
                if b'"error":' in await response.read():
                    raise RuntimeError("A record was not scored.")
            return time.perf_counter() - started

        async def crowd(bodies: list[bytes]) -> float:
            waiting, started = iter(bodies), time.perf_counter()

            async def client() -> None:
                for body in waiting:
                    await send(body)

            await asyncio.gather(*(client() for _ in range(CLIENTS)))
            return time.perf_counter() - started

        async with asyncio.timeout(_LONGEST_START):
            while isinstance((await asyncio.gather(send(bodies[0]), return_exceptions=True))[0], aiohttp.ClientError):
                await asyncio.sleep(0.5)
        await crowd(bodies[:CLIENTS])
        few = bodies[:: max(1, len(bodies) // _SINGLE_REQUESTS)]
        latencies = [float(np.median([await send(body) for body in few])) for _ in range(repeats)]
        return [await crowd(bodies) for _ in range(repeats)], latencies
