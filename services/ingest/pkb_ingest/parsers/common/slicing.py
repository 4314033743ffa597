"""Groups a parser's output into resumable slices."""

from collections.abc import Callable, Iterable, Iterator

from pkb.ingest.v1.artifacts_pb2 import Block, Slice
from pkb.messages import Message

# A block, a warning, or a deferred slow call that returns some. A call ends its slice, so resuming
# does not repeat it.
ParserOutput = Block | Message | Callable[[], Iterable[Block | Message]]
# An output, and the progress after it in lines, rows or slides.
Step = tuple[ParserOutput, int]

_MAX_BLOCKS = 2000
_MAX_CHARACTERS = 200_000
# Includes locators, which can be larger than the text.
_MAX_BYTES = 4 << 20


def build_slices(steps: Iterable[Step], total: int, unit: str, resume: bytes) -> Iterator[Slice]:
    """Yield `steps` as slices, starting at the step that `resume` identifies.

    Resuming parses again and skips the earlier steps: parsing is cheap compared with embedding.
    """
    start_index = int(resume or 0)
    current, character_count, byte_count, is_full = Slice(total=total, unit=unit), 0, 0, False
    for index, (output, done) in enumerate(steps):
        if index < start_index:
            continue
        if is_full:
            current.resume = b"%d" % index
            yield current
            current, character_count, byte_count = Slice(total=total, unit=unit), 0, 0
        current.done = min(done, total)
        for item in output() if callable(output) else [output]:
            if isinstance(item, Message):
                current.warnings.append(item)
            else:
                current.blocks.append(item)
                character_count += len(item.text) + len(item.table_header)
                byte_count += item.ByteSize()
        is_full = (
            callable(output)
            or len(current.blocks) >= _MAX_BLOCKS
            or character_count >= _MAX_CHARACTERS
        )
        is_full = is_full or byte_count >= _MAX_BYTES
    current.done = total
    yield current
