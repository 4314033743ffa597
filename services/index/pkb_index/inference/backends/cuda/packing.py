"""Concatenates tokenized texts into batches of a fixed shape, which a CUDA graph requires."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding

# A batch has room for one text per this many tokens. Each costs attention a few idle thread blocks.
_TOKENS_PER_TEXT = 64


@dataclass(frozen=True)
class BatchShape:
    """The layout of one int32 buffer: token ids, token types, positions, and text offsets."""

    token_count: int

    @property
    def text_count(self) -> int:
        return max(1, self.token_count // _TOKENS_PER_TEXT)

    @property
    def buffer_size(self) -> int:
        return 3 * self.token_count + self.text_count + 1

    def split_buffer(self, buffer: Any) -> list[Any]:
        """Return the four views of `buffer`, which is an array or a tensor."""
        size = self.token_count
        return [*(buffer[n * size : (n + 1) * size] for n in range(3)), buffer[3 * size :]]

    def can_hold(self, token_count: int, text_count: int) -> bool:
        return token_count <= self.token_count and text_count <= self.text_count


@dataclass(frozen=True)
class PackedBatch:
    shape: BatchShape
    # The index of each of the batch's texts in the caller's list.
    rows: list[int]
    buffer: NDArray[np.int32]


def pack_encodings(
    encodings: Sequence[Encoding], shapes: Sequence[BatchShape]
) -> list[PackedBatch]:
    """Distribute `encodings` by first-fit decreasing. `shapes` are in ascending order."""
    lengths = [len(encoding) for encoding in encodings]
    groups: list[list[int]] = []
    token_counts: list[int] = []
    for row in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        for index, rows in enumerate(groups):
            if shapes[-1].can_hold(token_counts[index] + lengths[row], len(rows) + 1):
                rows.append(row)
                token_counts[index] += lengths[row]
                break
        else:
            groups.append([row])
            token_counts.append(lengths[row])
    batches = []
    for rows, token_count in zip(groups, token_counts, strict=True):
        shape = next(shape for shape in shapes if shape.can_hold(token_count, len(rows)))
        batches.append(PackedBatch(shape, rows, _fill_buffer([encodings[n] for n in rows], shape)))
    return batches


def _fill_buffer(encodings: Sequence[Encoding], shape: BatchShape) -> NDArray[np.int32]:
    """Unused tokens belong to no text, and unused texts are empty."""
    # Lists, because NumPy releases the GIL in each larger operation, and must then wait for it.
    token_ids: list[int] = []
    token_types: list[int] = []
    positions: list[int] = []
    offsets = [0]
    for encoding in encodings:
        token_ids += encoding.ids
        token_types += encoding.type_ids
        positions += range(len(encoding))
        offsets.append(len(token_ids))
    padding = [0] * (shape.token_count - len(token_ids))
    offsets += offsets[-1:] * (shape.text_count - len(encodings))
    values = [*token_ids, *padding, *token_types, *padding, *positions, *padding, *offsets]
    return np.frombuffer(struct.pack(f"{len(values)}i", *values), np.int32)
