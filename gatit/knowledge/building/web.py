"""HTTP requests that wait and try again when a server is busy, slow or briefly down."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import httpx

from gatit.errors import GatitError

Result = TypeVar("Result")

ATTEMPTS = 5
FIRST_WAIT = 1.0
LONGEST_WAIT = 120.0


class TryAgain(Exception):
    """A reply that says the server is busy, though its status does not."""


def checked_url(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise GatitError("A server's address must begin with http:// or https://.")
    return parsed


def request(client: httpx.Client, method: str, url: httpx.URL, read: Callable[[Any], Result], **options: Any) -> Result:
    """What `read` makes of the JSON reply. Errors name only the host, since an address may hold a key."""
    for attempt in range(1, ATTEMPTS + 1):
        asked_wait = ""
        try:
            response = client.request(method, url, **options)
            asked_wait, problem = response.headers.get("Retry-After", ""), f"HTTP {response.status_code}"
            if response.is_success:
                return read(response.json())
            if response.status_code not in (408, 429) and not response.is_server_error:
                raise GatitError(f"{url.host} refused the request ({problem}){_HINTS.get(response.status_code, '')}.")
        except httpx.TimeoutException:
            problem = "no reply in time"
        except httpx.RequestError:
            problem = "no connection"
        except TryAgain as busy:
            problem = str(busy)
        except (ValueError, LookupError, TypeError, AttributeError):
            problem = "a reply of the wrong form"
        if attempt < ATTEMPTS:
            backoff = FIRST_WAIT * 2 ** (attempt - 1)
            time.sleep(min(LONGEST_WAIT, max(backoff, int(asked_wait) if asked_wait.isdecimal() else 0)))
    raise GatitError(f"{url.host} failed {ATTEMPTS} times ({problem}); run the command again to resume.")


_HINTS = {
    400: "; check the model's name, its context length, and that the server has structured output",
    401: "; check the key",
    404: "; check the address and the model's name",
}
