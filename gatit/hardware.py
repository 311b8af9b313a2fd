"""Which device and number format to compute with."""

import os

import torch


def pick_device(name: str | None = None) -> torch.device:
    return torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))


def uses_bf16(device: torch.device, precision: str = "auto") -> bool:
    """Emulated bf16 is far slower than fp32, so `auto` takes it only where it is native."""
    if precision != "auto":
        return precision == "bf16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def keep_few_cpu_kernels() -> None:
    """Batches seldom repeat a shape, and the thousand kernels that oneDNN would keep for them pin gigabytes."""
    for variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(variable, "64")


def autocast(device: torch.device, precision: str = "auto") -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=uses_bf16(device, precision))
