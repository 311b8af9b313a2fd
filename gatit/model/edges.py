"""Sums and softmaxes over edge lists, in plain torch so that they run on any device."""

import torch
from torch import Tensor


def sum_by(values: Tensor, group: Tensor, groups: int) -> Tensor:
    return values.new_zeros(groups, *values.shape[1:]).index_add(0, group, values)


def count_by(group: Tensor, groups: int) -> Tensor:
    """[groups, 1]. Unlike `bincount`, this does not wait for a GPU."""
    return sum_by(torch.ones(len(group), 1, device=group.device), group, groups)


def softmax_by(scores: Tensor, group: Tensor, groups: int) -> Tensor:
    """[E, heads], summing to one within each group."""
    scores = scores.float()
    index = group[:, None].expand_as(scores)
    largest = scores.new_zeros(groups, scores.shape[1]).scatter_reduce(
        0, index, scores.detach(), "amax", include_self=False
    )
    weights = (scores - largest.index_select(0, group)).exp()
    return weights / sum_by(weights, group, groups).index_select(0, group)
