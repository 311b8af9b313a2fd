"""The little that training needs from torch.distributed, working just as well without it."""

from typing import Any, TypeVar

import torch.distributed as distributed

Item = TypeVar("Item")


def rank_and_size() -> tuple[int, int]:
    return (distributed.get_rank(), distributed.get_world_size()) if distributed.is_initialized() else (0, 1)


def gather(items: list[Item]) -> list[Item]:
    """Every worker's items, in the workers' order."""
    workers = rank_and_size()[1]
    if workers == 1:
        return items
    everyone: list[Any] = [None] * workers
    distributed.all_gather_object(everyone, items)
    return [item for theirs in everyone for item in theirs]
