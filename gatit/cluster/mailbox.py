"""How the first worker talks to the driver, which alone prints, tracks and decides whether to go on."""

import asyncio
from typing import Any


class Mailbox:
    """A Ray actor."""

    def __init__(self) -> None:
        self._letters: asyncio.Queue[Any] = asyncio.Queue()
        self._answers: asyncio.Queue[bool] = asyncio.Queue()

    async def post(self, letter: Any) -> None:
        self._letters.put_nowait(letter)

    async def ask(self, letter: Any) -> bool:
        self._letters.put_nowait(letter)
        return await self._answers.get()

    async def take(self) -> Any:
        return await self._letters.get()

    async def answer(self, go_on: bool) -> None:
        self._answers.put_nowait(go_on)
