"""One training step: the loss, the optimiser and its schedule."""

from contextlib import nullcontext

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.parallel import DistributedDataParallel

from gatit.config import Settings
from gatit.hardware import autocast
from gatit.model.bert import Bert
from gatit.model.inputs import Batch, Scores
from gatit.model.network import Network
from gatit.model.text import Transformer

_WARM_UP = 0.06
_MOST_GRADIENT_NORM = 5.0
# The word score and the match term start from nothing, and must settle within the encoder's few epochs.
_RATE_FACTORS = {"words.terms": 6.0, "match.": 4.0}


def loss_sum(scores: Scores, truth: Tensor, trained: int, single_label: bool) -> Tensor:
    """Summed over records and terms. Each term learns alone, so one that memorises cannot starve the others."""
    speaks = (scores.labels >= 0)[..., None].repeat(1, 1, scores.logits.shape[-1])
    speaks[:, trained:, :-1] = False
    hits = scores.hits(truth)[..., None].expand_as(speaks)
    if single_label:
        return -scores.logits.masked_fill(~speaks, -1e4).log_softmax(1).where(hits, 0).sum()
    return F.binary_cross_entropy_with_logits(scores.logits, hits.float(), reduction="none").where(speaks, 0).sum()


class TrainingStep:
    def __init__(self, network: Network, settings: Settings, single_label: bool, total_steps: int) -> None:
        self._settings, self._single_label, self._total_steps = settings, single_label, total_steps
        self._trained, self._device = len(network.bias), network.bias.device
        self.optimizer = torch.optim.AdamW(_parameter_groups(network, settings), eps=1e-6, fused=True)
        self._workers = torch.distributed.get_world_size() if torch.distributed.is_initialized() else 1
        self._network: nn.Module = network
        if self._workers > 1:
            # An unfamiliar encoder may have weights that take no part, as Longformer's global attention does.
            encoder = network.text.encoder
            unfamiliar = isinstance(encoder, Transformer) and not isinstance(encoder.model, Bert)
            self._network = DistributedDataParallel(
                network, broadcast_buffers=False, gradient_as_bucket_view=True, find_unused_parameters=unfamiliar
            )

    def backward(self, batch: Batch, weight: float, is_last: bool = True) -> Tensor:
        """Add the gradient of `weight` × this batch's loss. The last call of a step sums over the workers."""
        is_shared = isinstance(self._network, DistributedDataParallel)
        with self._network.no_sync() if is_shared and not is_last else nullcontext():  # type: ignore[operator]
            with autocast(self._device, self._settings.training.precision):
                scores = self._network(batch)
            loss = loss_sum(scores, batch.truth, self._trained, self._single_label) * weight
            (loss * self._workers).backward()  # DDP averages over the workers
        return loss.detach()

    def update(self, step: int) -> None:
        progress = (step + 0.5) / self._total_steps
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak"] * min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
            nn.utils.clip_grad_norm_(group["params"], _MOST_GRADIENT_NORM, foreach=True)
        self.optimizer.step()
        self.optimizer.zero_grad()


def _parameter_groups(network: Network, settings: Settings) -> list[dict[str, object]]:
    training = settings.training
    encoder_rate = training.encoder_rate
    if encoder_rate is None:
        encoder_rate = 1e-4 * (384 / network.text.width) ** 1.5
    rates = {"text.encoder.model.": encoder_rate} | {key: training.rate * by for key, by in _RATE_FACTORS.items()}
    groups: dict[str, list[nn.Parameter]] = {}
    for name, parameter in network.named_parameters():
        prefix = next((prefix for prefix in rates if name.startswith(prefix)), "")
        if rates.get(prefix) == 0:
            parameter.requires_grad_(False)
        if parameter.requires_grad:
            groups.setdefault(prefix, []).append(parameter)
    return [{"params": group, "peak": rates.get(prefix, training.rate)} for prefix, group in groups.items()]
