"""What a worker does while Kafka or Redis is away: wait, and say so."""

import asyncio
import inspect
import logging
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from asound_stream.store.errors import Unavailable

log = logging.getLogger(__name__)

REMINDER = 30  # seconds
waiting_for: Counter[str] = Counter()  # how many tasks wait for each dependency


async def patiently(operation: Callable[..., Any], *arguments: Any) -> Any:
    """Repeat an idempotent operation until it goes through. One that blocks runs in a thread."""
    dependency, pause, told = None, 0.1, 0.0
    try:
        while True:
            try:
                if inspect.iscoroutinefunction(operation):
                    result = await operation(*arguments)
                else:
                    result = await asyncio.to_thread(operation, *arguments)
                break
            except Unavailable as error:
                if dependency is None:
                    dependency = error.dependency
                    waiting_for[dependency] += 1
                if not told or time.monotonic() > told + REMINDER:
                    log.warning(f"waiting for {dependency}", extra={"cause": str(error)})
                    told = time.monotonic()
            await asyncio.sleep(pause := min(2 * pause, 2))
    finally:
        if dependency:
            waiting_for[dependency] -= 1
    if dependency and not waiting_for[dependency]:
        log.info(f"{dependency} is back")
    return result
