"""The tokenizer and the token embedding table of a compiled model."""

import bisect
import os
import weakref
from pathlib import Path

import numpy as np
from tokenizers import Encoding, Tokenizer

from pkb_index.inference import compiled_cache
from pkb_index.inference.backends.protocol import MAX_TOKENS, Vectors

# Each new input length costs a stream about 15 ms and 2 MB of JIT code, so texts are padded to
# these lengths.
_PADDED_LENGTHS = (*range(16, 320, 16), *range(320, MAX_TOKENS + 1, 32))


class TokenEmbeddings:
    """Tokenizes text and reads its rows of the embedding table, which is most of the model."""

    def __init__(self, directory: Path, width: int) -> None:
        self._tokenizer = Tokenizer.from_file(str(directory / compiled_cache.TOKENIZER_FILE))
        self._max_length = (self._tokenizer.truncation or {})["max_length"]
        # With mmap, each row would page in up to 2 MB of adjacent rows.
        self._table = (directory / compiled_cache.TOKEN_TABLE_FILE).open("rb", buffering=0)
        weakref.finalize(self, self._table.close)
        self._width = width

    def embed_text(self, text: str) -> tuple[Vectors, Vectors]:
        """Return the padded token embeddings of `text`, and their attention mask."""
        return self._embed_encoding(self._tokenizer.encode(text))

    def embed_pair(self, first: str, second: str) -> tuple[Vectors, Vectors]:
        """As `embed_text`, but the mask of each token is 1 plus its token type."""
        encoding = self._tokenizer.encode(first, second)
        rows, mask = self._embed_encoding(encoding)
        mask[0, : len(encoding)] += encoding.type_ids
        return rows, mask

    def _embed_encoding(self, encoding: Encoding) -> tuple[Vectors, Vectors]:
        token_ids = encoding.ids
        length = min(
            _PADDED_LENGTHS[bisect.bisect_left(_PADDED_LENGTHS, len(token_ids))], self._max_length
        )
        row_bytes, descriptor = 2 * self._width, self._table.fileno()
        data = b"".join(
            os.pread(descriptor, row_bytes, token_id * row_bytes) for token_id in token_ids
        )
        rows = np.empty((1, length, self._width), np.float32)
        rows[0, : len(token_ids)] = np.frombuffer(data, "<f2").reshape(len(token_ids), self._width)
        rows[0, len(token_ids) :] = rows[0, 0]
        return rows, (np.arange(length) < len(token_ids)).astype(np.float32)[None]
