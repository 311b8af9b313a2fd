"""A bounded load test on loopback: scaling, a model swap, a killed replica and ten times the capacity.

usage: python benchmarks/load.py MODEL_FOLDER
"""

import asyncio
import json
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import aiohttp
import psutil
from ray import serve
from traffic import free_port

from gatit.cluster.embedded import ray_session
from gatit.serving.address import rules_for
from gatit.serving.deployment import APPLICATION, deploy
from gatit.settings.serve import ServeSettings

NOTE = "Reports cough, sputum and chills since yesterday. Denies wheezing or chest tightness. HR 104. " * 8
# Requests are heavy, so that the same cores can also send ten times as many as they answer.
BODY = json.dumps({"records": [{"text": NOTE}] * 16, "top_k": 1}).encode()
OVERLOAD_SECONDS = 12
LONGEST_WAIT = 120


class Traffic:
    def __init__(self, session: aiohttp.ClientSession) -> None:
        self._session = session
        self.statuses: Counter[int] = Counter()
        self.latest_model = ""

    async def send(self) -> None:
        try:
            async with self._session.post("/v1/diagnose", data=BODY) as response:
                await response.read()
                self.statuses[response.status] += 1
                self.latest_model = response.headers.get("x-model", self.latest_model)
        except aiohttp.ClientError:
            self.statuses[0] += 1

    @asynccontextmanager
    async def clients(self, count: int, pause: float = 0) -> AsyncIterator[Counter[int]]:
        """Each client sends again when it has its answer. Yields the count of statuses."""
        self.statuses, running = Counter(), True

        async def client() -> None:
            while running:
                await self.send()
                await asyncio.sleep(pause)

        tasks = asyncio.gather(*(client() for _ in range(count)))
        try:
            yield self.statuses
        finally:
            running = False
            await tasks

    async def flood(self, per_second: float, seconds: float) -> None:
        """Sends at a fixed rate, whatever comes back."""
        started, tasks = time.monotonic(), []
        for sent in range(int(per_second * seconds)):
            await asyncio.sleep(started + sent / per_second - time.monotonic())
            tasks.append(asyncio.create_task(self.send()))
        await asyncio.gather(*tasks)


def replica_states() -> dict[str, int]:
    (deployment,) = serve.status().applications[APPLICATION].deployments.values()
    return dict(deployment.replica_states)


def processes(title: str = "") -> list[psutil.Process]:
    found = []
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            found += [child] if title in " ".join(child.cmdline()) else []
    return found


def megabytes() -> int:
    return sum(process.memory_info().rss for title in ("ServeReplica", "Proxy") for process in processes(title)) >> 20


async def seconds_until(condition: Callable[[], bool]) -> float:
    started = time.monotonic()
    async with asyncio.timeout(LONGEST_WAIT):
        while not await asyncio.to_thread(condition):
            await asyncio.sleep(0.25)
    return round(time.monotonic() - started, 1)


async def scale(traffic: Traffic, settings: ServeSettings) -> dict[str, Any]:
    async with traffic.clients(settings.replica_requests) as statuses:
        up = await seconds_until(lambda: replica_states() == {"RUNNING": 2})
    down = await seconds_until(lambda: replica_states() == {"RUNNING": 1})
    return {"seconds_to_two_replicas": up, "seconds_back_to_one": down, "statuses": statuses}


async def swap(traffic: Traffic, folder: Path, settings: ServeSettings) -> dict[str, Any]:
    """The successor is the same model under another name."""
    manifest = json.loads((folder / "model.json").read_bytes())
    manifest["settings"]["name"] = "successor"
    (folder / "model.json").write_text(json.dumps(manifest))
    async with traffic.clients(2, pause=0.2) as statuses:
        started = time.monotonic()
        await asyncio.to_thread(deploy, str(folder), settings, rules_for(settings))
        await seconds_until(lambda: traffic.latest_model == "successor" and replica_states() == {"RUNNING": 1})
        seconds = round(time.monotonic() - started, 1)
    return {"seconds": seconds, "statuses": statuses}


async def kill(traffic: Traffic) -> dict[str, Any]:
    (replica,) = processes("ServeReplica")
    async with traffic.clients(2, pause=0.2) as statuses:
        await seconds_until(lambda: statuses[200] > 0)
        replica.kill()
        await asyncio.sleep(0.5)  # for answers already on their way
        answered = statuses[200]
        seconds = 0.5 + await seconds_until(lambda: statuses[200] > answered)
    return {"seconds_to_recover": seconds, "statuses": statuses}


async def overload(traffic: Traffic) -> dict[str, Any]:
    started = time.monotonic()
    async with traffic.clients(4) as statuses:
        await asyncio.sleep(3)
    capacity = statuses[200] / (time.monotonic() - started)
    traffic.statuses = Counter()
    flood = asyncio.create_task(traffic.flood(10 * capacity, OVERLOAD_SECONDS))
    memory = []
    for _ in range(4):
        await asyncio.sleep(OVERLOAD_SECONDS / 4)
        memory.append(await asyncio.to_thread(megabytes))
    await flood
    return {"capacity_per_second": round(capacity, 1), "statuses": traffic.statuses, "megabytes": memory}


async def exercise(successor: Path, settings: ServeSettings) -> dict[str, Any]:
    async with aiohttp.ClientSession(rules_for(settings).address, connector=aiohttp.TCPConnector(limit=0)) as session:
        traffic = Traffic(session)
        return {
            "scaling": await scale(traffic, settings),
            "swap": await swap(traffic, successor, settings.model_copy(update={"max_replicas": 1})),
            "killed_replica": await kill(traffic),
            "overload": await overload(traffic),
        }


def main(model: str) -> None:
    settings = ServeSettings(
        port=free_port(), replica_requests=8, queued_requests=8, upscale_seconds=1, downscale_seconds=1
    )
    with tempfile.TemporaryDirectory() as scratch, ray_session():
        deploy(str(Path(model).resolve()), settings, rules_for(settings))
        figures = asyncio.run(exercise(shutil.copytree(model, Path(scratch, "successor")), settings))
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main(*sys.argv[1:])
