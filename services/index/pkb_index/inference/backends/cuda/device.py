"""What the visible GPU supports."""

from typing import Any

import torch


def is_ampere_or_later() -> bool:
    """Flash attention and native bfloat16 need compute capability 8."""
    return bool(torch.cuda.get_device_capability() >= (8, 0))


def select_half_dtype() -> Any:
    """Some models overflow float16, so it is used only on GPUs without native bfloat16."""
    return torch.bfloat16 if is_ampere_or_later() else torch.float16
