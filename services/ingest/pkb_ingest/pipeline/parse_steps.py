"""Parses and chunks a file in resumable steps. Runs in a parser process."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain

from pkb.common.filesystem import compute_sha256
from pkb.errors import PkbError, Reason
from pkb.ingest.v1.artifacts_pb2 import Block, Slice
from pkb.messages import Message, create_message
from pkb_ingest.artifacts.checkpoints import CheckpointStore
from pkb_ingest.artifacts.checksum import CorruptArtifactError, add_checksum
from pkb_ingest.artifacts.chunks import encode_record, write_chunks
from pkb_ingest.chunking.image_chunks import chunk_blocks_and_images
from pkb_ingest.markdown.segments import iter_markdown_records
from pkb_ingest.parsers import runner
from pkb_ingest.parsers.common.image_placeholders import ImageSelector
from pkb_ingest.parsers.common.source import Source
from pkb_ingest.pipeline import image_pass

# The `unit` of the steps of the image pass.
IMAGE_UNIT = "images"
_MAX_WARNINGS = 20
_CHUNKS_PER_STEP = 1000
_MARKDOWN_RECORDS_PER_STEP = 250


@dataclass
class ParseStep:
    """The progress of parsing a file. Only the last step has a `chunk_set_id`."""

    checkpoint_count: int
    done: int
    total: int
    unit: str
    # Whether another process can continue without repeating the earlier steps.
    resumes_cheaply: bool = False
    chunk_set_id: str = ""
    chunk_count: int = 0
    warnings: list[Message] = field(default_factory=list)
    is_provisional: bool = False
    pending_image_count: int = 0
    # The heading path of the first section that displays each image URL. Set with `chunk_set_id`.
    image_links: dict[str, list[str]] = field(default_factory=dict)


@dataclass
class _ParsedFile:
    """All slices of a file: `checkpoint_count` stored ones, and then `last_slice`."""

    checkpoints: CheckpointStore
    checkpoint_count: int
    last_slice: Slice

    @classmethod
    def load(cls, checkpoints: CheckpointStore) -> _ParsedFile:
        last_slice = next(checkpoints.get_image_store().read(range(1)))
        return cls(checkpoints, int(last_slice.resume), last_slice)

    def save(self) -> None:
        """Store `last_slice` too, so that the image pass need not run the parser again."""
        self.last_slice.resume = b"%d" % self.checkpoint_count
        self.checkpoints.get_image_store().write(0, self.last_slice)

    def iterate_slices(self) -> Iterator[Slice]:
        yield from self.checkpoints.read(range(self.checkpoint_count))
        yield self.last_slice

    def iterate_blocks(self) -> Iterator[Block]:
        return (block for current in self.iterate_slices() for block in current.blocks)


# The remaining steps of the one file that this process has open, by `checkpoint_count`.
_open_parsers: dict[tuple[CheckpointStore, int], Iterator[ParseStep]] = {}


def run_parse_step(
    source: Source,
    sha256: str,
    checkpoints: CheckpointStore,
    checkpoint_count: int | None,
    recognizes_images: bool = False,
) -> ParseStep:
    """Run the next step. `checkpoint_count` comes from the previous step, and is None at first.

    If `recognizes_images`, the image pass runs between parsing and chunking.
    """
    steps = None if checkpoint_count is None else _open_parsers.get((checkpoints, checkpoint_count))
    _open_parsers.clear()
    if checkpoint_count is None:
        _verify_original(source, sha256)
        checkpoint_count = checkpoints.count()
    steps = steps or _generate_steps(source, checkpoints, checkpoint_count, recognizes_images)
    try:
        step = next(steps)
    except CorruptArtifactError:
        checkpoints.remove()
        raise PkbError(
            Reason.UNAVAILABLE,
            "parse_checkpoint_corrupt",
            t"A parser checkpoint is corrupt. Parsing restarts.",
        ) from None
    if not step.chunk_set_id:
        _open_parsers[checkpoints, step.checkpoint_count] = steps
    return step


def _generate_steps(
    source: Source, checkpoints: CheckpointStore, checkpoint_count: int, recognizes_images: bool
) -> Iterator[ParseStep]:
    """Parse and store the slices after `checkpoint_count`, then chunk all of them."""
    image_store = checkpoints.get_image_store()
    if recognizes_images and image_store.count():
        parsed = _ParsedFile.load(checkpoints)
    else:
        parsed = yield from _parse_slices(source, checkpoints, checkpoint_count)
    last = parsed.last_slice
    step = ParseStep(parsed.checkpoint_count, last.done, last.total, last.unit)
    selector, image_links = ImageSelector(), dict[str, list[str]]()
    for block in parsed.iterate_blocks():
        selector.add_block(block)
        if block.image_url and block.heading_path:
            image_links.setdefault(block.image_url, list(block.heading_path))
    if placeholders := selector.list_placeholders():
        parsed.save()
    image_slices: list[Slice] = []
    if recognizes_images and placeholders:
        image_slices = yield from _recognize_images(source, parsed, placeholders)
        step.checkpoint_count += len(placeholders)
    else:
        step.pending_image_count = len(placeholders)
    yield from _write_chunk_set(source, parsed, image_slices, step)
    step.image_links = image_links
    yield step


def _parse_slices(
    source: Source, checkpoints: CheckpointStore, checkpoint_count: int
) -> Generator[ParseStep, None, _ParsedFile]:
    checkpoint = next(checkpoints.read(range(checkpoint_count)[-1:]), Slice()).resume
    parser = runner.parse_source(source, checkpoint)
    resumes_cheaply = runner.can_resume_cheaply(source)
    while (current := next(parser, Slice())).resume:
        checkpoints.write(checkpoint_count, current)
        checkpoint_count += 1
        yield ParseStep(
            checkpoint_count, current.done, current.total, current.unit, resumes_cheaply
        )
    return _ParsedFile(checkpoints, checkpoint_count, current)


def _recognize_images(
    source: Source, parsed: _ParsedFile, placeholders: list[Block]
) -> Generator[ParseStep, None, list[Slice]]:
    """Recognize the images that have no checkpoint yet, and return the slices of all."""
    store, total = parsed.checkpoints.get_image_store(), len(placeholders)
    slices = list(store.read(range(1, store.count())))
    for current in image_pass.recognize_images(source, placeholders[len(slices) :]):
        slices.append(current)
        store.write(done := len(slices), current)
        resumes_cheaply = runner.can_resume_cheaply(source)
        yield ParseStep(parsed.checkpoint_count + done, done, total, IMAGE_UNIT, resumes_cheaply)
    return slices


def _verify_original(source: Source, sha256: str) -> None:
    try:
        if compute_sha256(source.path) == sha256:
            return
    except FileNotFoundError, NotADirectoryError, IsADirectoryError:
        pass
    raise PkbError(
        Reason.UNREADABLE,
        "original_corrupt",
        t"The server's copy of {source.filename} is damaged or missing. Upload it again.",
    )


def _write_chunk_set(
    source: Source, parsed: _ParsedFile, image_slices: list[Slice], step: ParseStep
) -> Iterator[ParseStep]:
    """Yield copies of `step` as progress, and finally set its chunk set and warnings."""
    warnings: dict[str, Message] = {}

    for current in chain(parsed.iterate_slices(), image_slices):
        warnings.update({warning.text: warning for warning in current.warnings})
        step.is_provisional |= current.provisional

    def iterate_blocks() -> Iterator[Block]:
        recognized = (block for current in image_slices for block in current.blocks)
        blocks = (block for block in parsed.iterate_blocks() if not block.image_url)
        return image_pass.fill_placeholders(blocks, recognized)

    records: list[bytes] = []
    output_bytes = 0
    for chunk in chunk_blocks_and_images(iterate_blocks()):
        records.append(encode_record(chunk))
        output_bytes += len(records[-1])
        runner.check_output_size(source, len(records), output_bytes)
        if len(records) % _CHUNKS_PER_STEP == 0:
            yield replace(step)
    step.warnings = list(warnings.values())[:_MAX_WARNINGS]
    if (omitted_count := len(warnings) - _MAX_WARNINGS) > 0:
        step.warnings.append(
            create_message("more_warnings", t"There are {omitted_count} more warnings.")
        )
    if not records:
        raise _create_no_text_error(source.filename, step.warnings[:2])
    markdown_records: list[bytes] = []
    page_count = step.total if step.unit in ("pages", "slides") else 0
    for markdown_record in iter_markdown_records(iterate_blocks(), page_count):
        markdown_records.append(add_checksum(markdown_record))
        if len(markdown_records) % _MARKDOWN_RECORDS_PER_STEP == 0:
            yield replace(step)
    step.chunk_set_id = write_chunks(parsed.checkpoints.directory, records, markdown_records)
    step.chunk_count = len(records)


def _create_no_text_error(filename: str, warnings: list[Message]) -> PkbError:
    return PkbError(
        Reason.UNREADABLE,
        "no_text_found",
        t"No text was found in {filename}.{' ' if warnings else ''}{warnings}",
    )
