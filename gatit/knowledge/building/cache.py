"""Answers that servers gave, kept so that an interrupted build resumes."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from gatit.storage.home import private_folder
from gatit.storage.paths import write_bytes


def cached(question: object, ask: Callable[[], Any]) -> Any:
    """The stored answer to a question, or else what `ask` gives, which is stored unless it is None."""
    file = private_folder("graph-cache") / f"{hashlib.sha256(json.dumps(question).encode()).hexdigest()}.json"
    with suppress(FileNotFoundError, ValueError):
        return json.loads(file.read_bytes())
    answer = ask()
    if answer is not None:
        write_bytes(file, json.dumps(answer).encode())
    return answer
