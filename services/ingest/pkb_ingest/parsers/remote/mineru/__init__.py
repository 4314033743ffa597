"""Parser that sends PDFs, images and Office files to a MinerU server."""

import io
import json
import time
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field

import pypdfium2 as pdfium

from pkb.common.http_client import create_http_client
from pkb.errors import PkbError, Reason
from pkb.ingest.v1.artifacts_pb2 import Block, Slice
from pkb_ingest.parsers.common.guard import guard_source
from pkb_ingest.parsers.common.locators import create_pdf_locator
from pkb_ingest.parsers.common.source import Source
from pkb_ingest.parsers.image import parser
from pkb_ingest.parsers.pdf.document import open_pdf
from pkb_ingest.parsers.pdf.figures import caption_figures
from pkb_ingest.parsers.pdf.page import load_page
from pkb_ingest.parsers.pdf.page_warnings import describe_skipped_pages
from pkb_ingest.parsers.registry import FORMATS
from pkb_ingest.parsers.remote import vision
from pkb_ingest.parsers.remote.mineru.blocks import BlockConverter
from pkb_ingest.parsers.remote.mineru.result import Node
from pkb_ingest.parsers.remote.mineru.tasks import TIMEOUT, TaskClient

PAGES_PER_TASK = 32
# A slice waits this long for its task, then yields the worker to other files.
POLL_TIMEOUT_SECONDS = 3
TASK_TIMEOUT_SECONDS = 3600


@dataclass
class _Checkpoint:
    parsed_page_count: int = 0
    # The task for the next pages, and the Unix time of its submission.
    task_id: str = ""
    submit_time: float = 0
    converter: BlockConverter = field(default_factory=BlockConverter)
    pages_without_text: list[int] = field(default_factory=list)
    is_vision_unavailable: bool = False

    @classmethod
    def deserialize(cls, data: bytes) -> _Checkpoint:
        fields = json.loads(data or b"{}")
        return cls(converter=BlockConverter(**fields.pop("converter", {})), **fields)

    @property
    def is_timed_out(self) -> bool:
        return time.time() > self.submit_time + TASK_TIMEOUT_SECONDS


def parse(source: Source, resume: bytes) -> Iterator[Slice]:
    with ExitStack() as stack:
        client = create_http_client(str(source.options.mineru_url), TIMEOUT)
        tasks = TaskClient(stack.enter_context(client), source)
        document = stack.enter_context(open_pdf(source)) if source.format == "pdf" else None
        try:
            yield from _MineruParser(
                source, document, tasks, _Checkpoint.deserialize(resume)
            ).iter_slices()
        except (ValueError, LookupError, TypeError, zipfile.BadZipFile) as error:
            raise PkbError(
                Reason.UNAVAILABLE,
                "mineru_invalid_response",
                t"{source.filename} was not read: the MinerU server's response "
                t"is not in the MinerU 4 format. Retry later, or tell the operator.",
            ) from error


class _MineruParser:
    def __init__(
        self,
        source: Source,
        document: pdfium.PdfDocument | None,
        tasks: TaskClient,
        checkpoint: _Checkpoint,
    ) -> None:
        self._source, self._document = source, document
        self._tasks, self._checkpoint = tasks, checkpoint
        self._page_count = 1 if document is None else len(document)
        self._is_image = FORMATS[source.format].family == "image"
        # Captioning more pages would exceed the timeout of one slice.
        self._pages_per_task = 1 if source.options.vision_enabled else PAGES_PER_TASK

    def iter_slices(self) -> Iterator[Slice]:
        checkpoint, tasks = self._checkpoint, self._tasks
        if checkpoint.task_id and (
            checkpoint.is_timed_out or not tasks.is_usable(checkpoint.task_id)
        ):
            checkpoint.task_id = ""
        while checkpoint.parsed_page_count < self._page_count:
            end = min(checkpoint.parsed_page_count + self._pages_per_task, self._page_count)
            if not checkpoint.task_id:
                checkpoint.task_id = tasks.submit_task(*self._build_task_input(end))
                checkpoint.submit_time = time.time()
            pages = tasks.poll_pages(checkpoint.task_id, POLL_TIMEOUT_SECONDS)
            if pages is None and checkpoint.is_timed_out:
                tasks.cancel_task(checkpoint.task_id)
                raise PkbError(
                    Reason.UNAVAILABLE,
                    "mineru_task_timed_out",
                    t"{self._source.filename} was not read: the MinerU server took "
                    t"more than an hour. Retry later, or tell the operator.",
                )
            blocks = [block for page in pages or [] for block in self._convert_page(page)]
            if pages is not None:
                checkpoint.parsed_page_count, checkpoint.task_id = end, ""
            yield self._build_slice(blocks)

    def _build_task_input(self, end: int) -> tuple[bytes, str]:
        """Return the content and extension of the next task. The local limits apply to it too."""
        source, buffer = self._source, io.BytesIO()
        if self._is_image:
            parser.load_source_image(source).save(buffer, "JPEG", quality=95)
            return buffer.getvalue(), "jpg"
        if self._document is None:
            with guard_source(source):
                return source.path.read_bytes(), source.format
        with pdfium.PdfDocument.new() as part:
            part.import_pages(self._document, list(range(self._checkpoint.parsed_page_count, end)))
            part.save(buffer)
        return buffer.getvalue(), "pdf"

    def _convert_page(self, page: Node) -> list[Block]:
        checkpoint, options = self._checkpoint, self._source.options
        page_number = checkpoint.parsed_page_count + page["page_idx"] + 1
        blocks = list(checkpoint.converter.convert_page(page, page_number, self._source.format))
        if self._document is None:
            return blocks
        if options.vision_enabled and not checkpoint.is_vision_unavailable:
            layout = load_page(self._document, page_number)
            captions = caption_figures(self._document, page_number, layout, options)
            checkpoint.is_vision_unavailable = captions is None
            path = [title for _, title in checkpoint.converter.heading_path]
            blocks += (
                Block(
                    text=text,
                    role="caption",
                    heading_path=path,
                    locator=create_pdf_locator(page_number, box),
                )
                for text, box in captions or []
            )
        if not blocks and any(node["type"] in ("image", "chart") for node in page["blocks"]):
            checkpoint.pages_without_text.append(page_number)
        return blocks

    def _build_slice(self, blocks: list[Block]) -> Slice:
        checkpoint = self._checkpoint
        result = Slice(
            blocks=blocks, done=checkpoint.parsed_page_count, total=self._page_count, unit="pages"
        )
        if checkpoint.parsed_page_count < self._page_count:
            result.resume = json.dumps(checkpoint, default=vars).encode()
        elif self._is_image:
            parser.finalize_slice(result, parser.load_source_image(self._source), self._source)
        else:
            result.warnings.extend(
                describe_skipped_pages(without_text=checkpoint.pages_without_text)
            )
            if checkpoint.is_vision_unavailable:
                vision.mark_unavailable(result)
        return result
