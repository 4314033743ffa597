"""Identifies a server's model by its name, and by its vector of a fixed text: the probe.

A name alone is not enough, because an operator can serve other weights under the same one.
"""

import hashlib
import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pkb.common import filesystem
from pkb_index.inference.backends.protocol import Vectors

# Changing it would change the fingerprint of every remote model.
PROBE_TEXT = "Glaciers carved 12 valleys. 图书馆周末几点关门？"
# Batching, hardware and 8-bit weights move a vector by less than this. Another model moves it more.
_MIN_COSINE = 0.99


@dataclass(frozen=True, eq=False)
class Probe:
    model: str
    vector: Vectors

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.model.encode() + self.vector.astype("<f4").tobytes()).hexdigest()

    def matches_vector(self, vector: Vectors) -> bool:
        return vector.shape == self.vector.shape and bool(vector @ self.vector >= _MIN_COSINE)


class ProbeStore:
    """Holds the latest probe of each model name, in one file each."""

    def __init__(self, directory: Path, model: str) -> None:
        self._model = model
        self._path = directory / f"{hashlib.sha256(model.encode()).hexdigest()[:32]}.npy"

    def read_probe(self) -> Probe | None:
        """Return None if there is no probe, or if it is corrupt."""
        try:
            return Probe(self._model, np.load(self._path))
        except FileNotFoundError, ValueError, EOFError:
            return None

    def write_probe(self, vector: Vectors) -> Probe:
        np.save(buffer := io.BytesIO(), vector)
        filesystem.write_atomic(self._path, buffer.getvalue())
        return Probe(self._model, vector)
