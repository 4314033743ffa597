"""A streaming parser from a multipart body to `UploadPart` messages. It buffers no file data."""

from collections.abc import Callable, Iterable, Iterator

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from pkb.errors import PkbError, Reason
from pkb.ingest.v1.ingest_pb2 import UploadPart
from pkb.messages import create_message

MAX_PATH_BYTES = 4096
# They are named as the fields of `UploadPart.Commit`.
_TEXT_FIELDS = (b"paths", b"replaces", b"expected_versions")
_MISSING_FILES_MESSAGE = create_message(
    "multipart_files_missing", t"Send the files as multipart/form-data, in the field `files`."
)
_MALFORMED_MESSAGE = create_message(
    "multipart_malformed", t"The multipart body is malformed or truncated."
)


def parse_boundary(content_type: str) -> bytes:
    media_type, options = parse_options_header(content_type)
    if media_type != b"multipart/form-data" or not options.get(b"boundary"):
        raise PkbError(Reason.MISSING_FIELD, _MISSING_FILES_MESSAGE)
    return options[b"boundary"]


def iterate_upload_parts(
    boundary: bytes, body: Iterable[bytes], max_files: int
) -> Iterator[UploadPart]:
    """Yield the parts that follow `begin`. The last is `commit` only if `body` was complete."""
    form = _FormState(max_files)
    try:
        parser = MultipartParser(
            boundary,
            {
                "on_header_field": _pass_slice(form.header_name.extend),
                "on_header_value": _pass_slice(form.header_value.extend),
                "on_header_end": form.end_header,
                "on_headers_finished": form.begin_part,
                "on_part_data": _pass_slice(form.add_data),
                "on_end": form.end,
            },
        )
        for data in body:
            parser.write(data)
            yield from form.parts
            form.parts.clear()
    except FormParserError:
        raise PkbError(Reason.INVALID, _MALFORMED_MESSAGE) from None
    if form.field_count and not form.is_complete:
        raise PkbError(Reason.INVALID, _MALFORMED_MESSAGE)
    if not form.has_files_field:
        raise PkbError(Reason.MISSING_FIELD, _MISSING_FILES_MESSAGE)
    fields = {name.decode(): map(_decode_text, texts) for name, texts in form.text_fields.items()}
    yield UploadPart(commit=UploadPart.Commit(**fields))


class _FormState:
    def __init__(self, max_files: int) -> None:
        self.parts: list[UploadPart] = []
        self.text_fields: dict[bytes, list[bytearray]] = {name: [] for name in _TEXT_FIELDS}
        self.header_name, self.header_value = bytearray(), bytearray()
        self.field_count = 0
        self.has_files_field = self.is_complete = False
        self._max_fields = (len(_TEXT_FIELDS) + 1) * max_files + 16
        self._disposition = b""
        self._field = b""

    def end_header(self) -> None:
        if self.header_name.lower() == b"content-disposition":
            self._disposition = bytes(self.header_value)
        self.header_name.clear()
        self.header_value.clear()

    def begin_part(self) -> None:
        self.field_count += 1
        if self.field_count > self._max_fields:
            raise PkbError(
                Reason.TOO_LARGE,
                "multipart_too_many_fields",
                t"The upload has too many fields. Send fewer files.",
            )
        options = parse_options_header(self._disposition)[1]
        self._field, self._disposition = options.get(b"name", b""), b""
        if self._field in self.text_fields:
            self.text_fields[self._field].append(bytearray())
        elif self._field == b"files":
            self.has_files_field = True
            if filename := options.get(b"filename"):
                # Browsers escape a quotation mark as %22.
                self.parts.append(UploadPart(filename=_decode_text(filename).replace("%22", '"')))
            else:  # A file input with no selection.
                self._field = b""

    def add_data(self, data: bytes) -> None:
        if self._field == b"files":
            self.parts.append(UploadPart(data=bytes(data)))
        elif self._field in self.text_fields:
            value = self.text_fields[self._field][-1]
            value.extend(data)
            if len(value) > MAX_PATH_BYTES:
                field = self._field.decode()
                raise PkbError(
                    Reason.INVALID,
                    "multipart_field_too_long",
                    t"A `{field}` field is over {MAX_PATH_BYTES} bytes long.",
                )

    def end(self) -> None:
        self.is_complete = True


def _pass_slice(callback: Callable[[bytes], None]) -> Callable[[bytes, int, int], None]:
    return lambda data, start, end: callback(data[start:end])


def _decode_text(data: bytes | bytearray) -> str:
    return data.decode(errors="replace")
