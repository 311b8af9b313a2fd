"""Choosing the pretrained encoder, and embedding names with it."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import torch
import transformers
from safetensors.torch import save_model

from gatit.config import Settings
from gatit.errors import GatitError
from gatit.hardware import autocast, pick_device
from gatit.records.record import Record

CHINESE_ENCODER = "hfl/chinese-macbert-base"
DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_LONGEST_NAME = 32
_NAMES_AT_ONCE = 256


def choose_encoder(settings: Settings, records: Iterable[Record]) -> Settings:
    """Fill in the encoder by the language of the notes, and refuse one that cannot be loaded."""
    name = settings.model.encoder or default_encoder(records)
    try:
        config = transformers.AutoConfig.from_pretrained(name)
        is_usable = transformers.AutoTokenizer.from_pretrained(name).is_fast and not config.is_encoder_decoder
    except (OSError, ValueError):
        raise GatitError(
            f"The encoder '{name}' is neither a model folder nor a model that can be downloaded from Hugging Face; "
            "name another with --encoder."
        ) from None
    if not is_usable:
        raise GatitError(f"'{name}' is not a text encoder with a fast tokenizer; name another with --encoder.")
    return settings.updated({"model.encoder": name})


def default_encoder(records: Iterable[Record]) -> str:
    sample = " ".join(record.chief_complaint + record.text[:500] for record in islice(records, 200))
    characters, words = re.findall(r"[\u4e00-\u9fff]", sample), re.findall(r"[^\W\d\u4e00-\u9fff]+", sample)
    return CHINESE_ENCODER if len(characters) > 2 * len(words) else DEFAULT_ENCODER


def _load(encoder: str) -> transformers.PreTrainedModel:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        model = transformers.AutoModel.from_pretrained(encoder, dtype=torch.float32)
    except (OSError, ValueError):
        raise GatitError(f"The weights of the encoder '{encoder}' cannot be loaded.") from None
    if getattr(model, "pooler", None) is not None:
        model.pooler = None
    return model


def save_encoder(encoder: str, folder: Path) -> None:
    model = _load(encoder)
    save_model(model, str(folder / "pretrained.safetensors"))
    model.config.to_json_file(folder / "encoder.json", use_diff=False)
    transformers.AutoTokenizer.from_pretrained(encoder).backend_tokenizer.save(str(folder / "tokenizer.json"))


def embed_names(encoder: str, names: Sequence[str]) -> np.ndarray:
    """[names, width]: the unit mean of each name's token states."""
    device = pick_device()
    model: torch.nn.Module = _load(encoder)
    model.to(device).eval()
    vectors = np.zeros((len(names), transformers.AutoConfig.from_pretrained(encoder).hidden_size), np.float16)
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)
    tokens = tokenizer(list(names), truncation=True, max_length=_LONGEST_NAME)["input_ids"]
    lengths = np.array([len(ids) for ids in tokens])
    with torch.no_grad(), autocast(device):
        for length in np.unique(lengths[lengths > 0]):  # names of one length need no padding
            alike = np.flatnonzero(lengths == length)
            for rows in np.array_split(alike, len(alike) // _NAMES_AT_ONCE + 1):
                states = model(input_ids=torch.tensor([tokens[row] for row in rows], device=device))[0]
                vectors[rows] = torch.nn.functional.normalize(states.float().mean(1), dim=-1).cpu().numpy()
    return vectors
