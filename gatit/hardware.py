"""Which device and number format to compute with."""

import ctypes
import platform

import torch

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def pick_device(name: str | None = None) -> torch.device:
    return torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))


def uses_bf16(device: torch.device, precision: str = "auto") -> bool:
    """Emulated bf16 is far slower than fp32, so `auto` takes it only where it is native."""
    if precision != "auto":
        return precision == "bf16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def reuse_freed_memory() -> None:
    """glibc hands large blocks back to the kernel, and faulting them in again at every step is slow."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, -1)


def autocast(device: torch.device, precision: str = "auto") -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=uses_bf16(device, precision))
