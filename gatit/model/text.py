"""The text representation: encoder, chief-complaint embedding and numbers fused by attention (eq. 1–4)."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, load_model
from torch import Tensor, nn
from torch.nn import functional as F

from gatit.hardware import autocast, uses_bf16, uses_int8
from gatit.model.bert import Bert, is_bert
from gatit.model.dropout import use_cheap_dropout
from gatit.model.inputs import Batch, Knowledge
from gatit.model.packed import Layers, encode_packed

_NUMBER_HEADS = 4


@dataclass(repr=False)
class Text:
    tokens: Tensor
    """[B, S, H]"""
    mask: Tensor
    """[B, S]"""
    vector: Tensor
    """[B, H]: the paper's [T]."""


def _library_encoder(stored: dict[str, Any]) -> Any:
    import transformers  # slow to import
    from transformers.initialization import no_init_weights

    transformers.logging.set_verbosity_error()
    config = transformers.AutoConfig.for_model(**stored)
    config.attention_probs_dropout_prob = 0.0  # as in our own BERT
    with no_init_weights():
        model = transformers.AutoModel.from_config(config, dtype=torch.float32)
    if getattr(model, "pooler", None) is not None:
        model.pooler = None
    use_cheap_dropout(model)
    return model


class Transformer(nn.Module):
    """Any Hugging Face encoder, with one more input embedding that marks the chief complaint."""

    def __init__(self, knowledge: Knowledge, precision: str) -> None:
        super().__init__()
        config = knowledge.encoder_config
        # The first DeBERTa masks with fp32's lowest number, which bf16 cannot hold.
        self._precision = "fp32" if config["model_type"] == "deberta" else precision
        model: Any = Bert(config) if is_bert(config) else _library_encoder(config)
        self.model = model
        # Trained word embeddings would tell which words the training notes hold, and are half of a step's updates.
        embeddings = self.model.get_input_embeddings().requires_grad_(False)
        self.chief = nn.Embedding(2, embeddings.embedding_dim)
        nn.init.zeros_(self.chief.weight)
        self.width: int = config["hidden_size"] if is_bert(config) else model.config.hidden_size
        self._int8: Layers | None = None

    def forward(self, tokens: Tensor, mask: Tensor, is_chief: Tensor) -> Tensor:
        words = self.model.get_input_embeddings()(tokens) + self.chief(is_chief.long())
        if self._int8:
            return encode_packed(self.model, words, mask, self._int8)
        with autocast(tokens.device, self._precision):
            if isinstance(self.model, Bert):
                states = encode_packed(self.model, words, mask) if words.is_cpu else self.model(words, mask)
            else:
                states = self.model(inputs_embeds=words, attention_mask=mask)[0]
        # Outside training, the layers above work in fp32, where a note's batch leaves no trace in its result.
        return states if self.training else states.float()

    def start_from(self, file: Path) -> None:
        load_model(self.model, file)

    def freeze_for_inference(self) -> None:
        """Round the weights once, instead of in every call."""
        device = self.chief.weight.device
        if uses_int8(device, self._precision) and isinstance(self.model, Bert):
            from gatit.model.int8 import Int8Layers  # training has no need of Numba

            self._int8 = Int8Layers(self.model)
            del self.model.encoder
        elif uses_bf16(device, self._precision):
            for layer in self.model.modules():
                if isinstance(layer, nn.Linear):
                    layer.bfloat16()


class MultiFilterCNN(nn.Module):
    """DKEC's light encoder, over a learnt projection of the pretrained encoder's frozen word embeddings."""

    def __init__(self, config: dict[str, Any], embedding: int = 200, filters: int = 200) -> None:
        super().__init__()
        given = config.get("embedding_size") or config.get("hidden_size") or config["dim"]
        self.words = nn.Embedding(config["vocab_size"], given).requires_grad_(False)
        self.projection = nn.Sequential(nn.LayerNorm(given), nn.Linear(given, embedding))
        self.chief = nn.Embedding(2, embedding)
        nn.init.zeros_(self.chief.weight)
        self.filters = nn.ModuleList(nn.Conv1d(embedding, filters, size, padding="same") for size in (5, 7, 9, 11))
        self.width = filters * len(self.filters)

    def forward(self, tokens: Tensor, mask: Tensor, is_chief: Tensor) -> Tensor:
        embedded = ((self.projection(self.words(tokens)) + self.chief(is_chief.long())) * mask[..., None]).mT
        return torch.cat([convolve(embedded) for convolve in self.filters], 1).tanh().mT

    def start_from(self, file: Path) -> None:
        shape = self.words.weight.shape
        self.words.load_state_dict({"weight": next(w for w in load_file(file).values() if w.shape == shape)})


def piecewise_linear(numbers: Tensor, edges: Tensor) -> Tensor:
    """[B, M] to [B, M, bins + 1]: how much of each bin the value fills, from -1 to 1, and a flag for 'missing'."""
    missing = numbers.isnan()[..., None]
    filled = ((numbers[..., None] - edges[:, :-1]) / edges.diff().clamp(min=1e-6)).clamp(0, 1)
    return torch.cat([(2 * filled - 1).masked_fill(missing, 0), missing], -1)


class NumberFusion(nn.Module):
    """[T] = [C] + MultiHead([C], X, X), where X is [C] and one token per measurement. Only [C]'s row is needed.

    A feed-forward layer follows, as in a transformer, so that a complaint can mean one thing at 2 and another at 80.
    """

    edges: Tensor

    def __init__(self, edges: Tensor, width: int) -> None:
        super().__init__()
        self.register_buffer("edges", edges, persistent=False)
        self.tokens = nn.Parameter(torch.randn(len(edges), edges.shape[1], width) * edges.shape[1] ** -0.5)
        self.identities = nn.Parameter(torch.randn(len(edges), width) * 0.5)
        heads = _NUMBER_HEADS if width % _NUMBER_HEADS == 0 else 1
        self.attention = nn.MultiheadAttention(width, heads, batch_first=True)
        self.mix = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.GELU(), nn.Linear(width, width))

    def forward(self, note: Tensor, numbers: Tensor) -> Tensor:
        tokens = torch.einsum("bmk,mkh->bmh", piecewise_linear(numbers, self.edges), self.tokens) + self.identities
        sequence = torch.cat([note[:, None], tokens], 1)
        fused = note + self.attention(note[:, None], sequence, sequence, need_weights=False)[0][:, 0]
        return fused + self.mix(fused)


class TextRepresentation(nn.Module):
    def __init__(self, encoder: Transformer | MultiFilterCNN, knowledge: Knowledge) -> None:
        super().__init__()
        self.encoder, self.width = encoder, encoder.width
        # A note spans several windows, so [C] is pooled from all its tokens. It starts as their mean.
        self.pooling = nn.Parameter(torch.zeros(self.width))
        self.numbers = NumberFusion(knowledge.bin_edges, self.width) if len(knowledge.bin_edges) else None

    def forward(self, batch: Batch) -> Text:
        windows = batch.windows
        states = self.encoder(windows.tokens, windows.mask, windows.is_chief)
        tokens = F.embedding(windows.places, states.flatten(0, 1))
        weights = (tokens @ self.pooling).float().masked_fill(~windows.record_mask, -torch.inf).softmax(1)
        note = F.layer_norm((weights[:, None] @ tokens)[:, 0].float(), [self.width])
        return Text(tokens, windows.record_mask, self.numbers(note, batch.numbers) if self.numbers else note)
