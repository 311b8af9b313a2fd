"""Dropout whose masks cost a CPU a fraction of torch's own."""

import torch
from torch import Tensor, nn

_LEVELS = 256


class Dropout(nn.Dropout):
    """On a CPU, one random 64-bit number decides eight elements, so the rate is rounded to 1/256."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training or input.device.type != "cpu":
            return super().forward(input)
        dropped = min(round(self.p * _LEVELS), _LEVELS - 1)
        if not dropped:
            return input
        draws = torch.empty(input.numel() // 8 + 1, dtype=torch.int64).random_(-(2**63), None)
        kept = draws.view(torch.uint8)[: input.numel()].view(input.shape).ge_(dropped)
        return input * kept.to(input.dtype).mul_(_LEVELS / (_LEVELS - dropped))


def use_cheap_dropout(module: nn.Module) -> None:
    for parent in module.modules():
        for name, child in parent.named_children():
            if type(child) is nn.Dropout:
                setattr(parent, name, Dropout(child.p))
