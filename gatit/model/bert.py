"""An encoder laid out as BERT is, with its weights under Hugging Face's names.

The library's own module takes seconds to import, and asks a GPU about its mask in every step.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gatit.model.dropout import Dropout

_LAYOUTS = {"bert": 0, "roberta": 1, "xlm-roberta": 1, "camembert": 1}
"""The model types, and whether their positions start after the padding id."""
_GELU_FORMS = {"gelu": "none", "gelu_new": "tanh"}


def is_bert(config: dict[str, Any]) -> bool:
    is_plain = config.get("position_embedding_type", "absolute") == "absolute" and not config.get("is_decoder")
    return config["model_type"] in _LAYOUTS and config["hidden_act"] in _GELU_FORMS and is_plain


class _Linear(nn.Linear):
    def reset_parameters(self) -> None:
        """Weights are always loaded."""


def _embedding(rows: int, width: int) -> nn.Embedding:
    return nn.Embedding.from_pretrained(torch.empty(rows, width), freeze=False)


class Embeddings(nn.Module):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        width = config["hidden_size"]
        self.word_embeddings = _embedding(config["vocab_size"], width)
        self.position_embeddings = _embedding(config["max_position_embeddings"], width)
        self.token_type_embeddings = _embedding(config["type_vocab_size"], width)
        self.LayerNorm = nn.LayerNorm(width, config["layer_norm_eps"])
        self.dropout = Dropout(config["hidden_dropout_prob"])
        self._first = _LAYOUTS[config["model_type"]] * ((config["pad_token_id"] or 0) + 1)
        if self._first:  # RoBERTa lists these last, and a checkpoint's optimiser state goes by order
            self._modules["position_embeddings"] = self._modules.pop("position_embeddings")

    def forward(self, words: Tensor, position: Tensor) -> Tensor:
        placed = words + self.position_embeddings(position + self._first)
        return self.dropout(self.LayerNorm(placed + self.token_type_embeddings.weight[0]))


class AddAndNorm(nn.Module):
    def __init__(self, inputs: int, config: dict[str, Any]) -> None:
        super().__init__()
        self.dense = _Linear(inputs, config["hidden_size"])
        self.LayerNorm = nn.LayerNorm(config["hidden_size"], config["layer_norm_eps"])
        self.dropout = Dropout(config["hidden_dropout_prob"])

    def forward(self, hidden: Tensor, x: Tensor) -> Tensor:
        return self.LayerNorm(self.dropout(self.dense(hidden)) + x)


class Layer(nn.Module):
    """Attention has no dropout, whose masks would cost more than the attention itself."""

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        width, wide = config["hidden_size"], config["intermediate_size"]
        parts = nn.ModuleDict({name: _Linear(width, width) for name in ("query", "key", "value")})
        self.attention: Any = nn.ModuleDict({"self": parts, "output": AddAndNorm(width, config)})
        self.intermediate: Any = nn.ModuleDict({"dense": _Linear(width, wide)})
        self.output = AddAndNorm(wide, config)
        self._gelu_form = _GELU_FORMS[config["hidden_act"]]

    def forward(self, x: Tensor, attend: Callable[[Tensor, Tensor, Tensor], Tensor]) -> Tensor:
        x = self.attention.output(attend(*(part(x) for part in self.attention.self.values())), x)
        return self.output(F.gelu(self.intermediate.dense(x), approximate=self._gelu_form), x)


class Bert(nn.Module):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        self.heads: int = config["num_attention_heads"]
        self.embeddings = Embeddings(config)
        layers = nn.ModuleList(Layer(config) for _ in range(config["num_hidden_layers"]))
        self.encoder: Any = nn.ModuleDict({"layer": layers})

    def get_input_embeddings(self) -> nn.Embedding:
        return self.embeddings.word_embeddings

    def forward(self, words: Tensor, mask: Tensor) -> Tensor:
        """[W, T, H] word embeddings to [W, T, H] states, with the padding and the fused attention that suit a GPU."""

        def attend(*parts: Tensor) -> Tensor:
            query, key, value = (part.unflatten(2, (self.heads, -1)).transpose(1, 2) for part in parts)
            return F.scaled_dot_product_attention(query, key, value, mask[:, None, None]).transpose(1, 2).flatten(2)

        x = self.embeddings(words, torch.arange(mask.shape[1], device=mask.device))
        for layer in self.encoder.layer:
            x = layer(x, attend)
        return x
