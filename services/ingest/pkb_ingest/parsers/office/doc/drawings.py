"""The pictures, WordArt and text boxes of a doc file."""

from collections.abc import Iterator
from itertools import pairwise

from pkb_ingest.parsers.common.document_model import EmbeddedImage, Item, Text
from pkb_ingest.parsers.common.runs import is_white
from pkb_ingest.parsers.office import records
from pkb_ingest.parsers.office.doc.container import DocContainer, Story, Structure
from pkb_ingest.parsers.office.records import Record, iter_records, read_integer

_PICTURE_ENTRY = 0xF007
_METAFILE_TYPES = (0xF01A, 0xF01B, 0xF01C)
_BEHIND_TEXT_FLAG = 0x4000
# With this mapping mode, a picture's header is followed by a file name.
_NAMED_PICTURE_MODE = 0x66


class Drawings:
    """Each shape, picture and text box is returned once, however often it is referenced."""

    def __init__(self, container: DocContainer) -> None:
        self._main_stream = memoryview(container.main_stream)
        self._data_stream = memoryview(container.data_stream)
        self._inline_images: dict[int, list[Item]] = {}
        positions, anchors = container.read_plc(Structure.SHAPE_ANCHORS, 26)
        self._shape_ids = {
            position: read_integer(anchor, 0)
            for position, anchor in zip(positions, anchors, strict=False)
        }
        roots = list(_iter_roots(memoryview(container.read_structure(Structure.DRAWINGS))))
        entries = (entry for root in roots for entry in root.iter_descendants(_PICTURE_ENTRY))
        self._pictures = dict(enumerate(entries, 1))
        shapes = [shape for root in roots for shape in root.iter_descendants(records.SHAPE)]
        self._shapes = {_get_shape_id(shape): [shape] for shape in shapes}
        for root in roots:
            # A drawing's outermost group has no anchor, so its entry is never used.
            for group in root.iter_descendants(records.SHAPE_GROUP):
                if members := list(group.iter_descendants(records.SHAPE)):
                    self._shapes[_get_shape_id(members[0])] = members
        story = container.stories[Story.TEXT_BOXES]
        offsets, boxes = container.read_plc(Structure.TEXT_BOX_RANGES, 22)
        # By shape id. The last entry and the reusable ones are unused.
        self.text_boxes: dict[int, list[range]] = {}
        for (start, end), box in zip(pairwise(sorted(offsets)), boxes[:-1], strict=False):
            if not read_integer(box, 8, 2):
                self.text_boxes.setdefault(read_integer(box, 14), []).append(story[start:end])
        anchors += container.read_plc(Structure.HEADER_SHAPE_ANCHORS, 26)[1]
        self.has_background = any(map(_is_colored_background, shapes)) or any(
            read_integer(anchor, 20, 2) & _BEHIND_TEXT_FLAG for anchor in anchors
        )

    def iter_floating_content(self, position: int) -> Iterator[Item | range]:
        """Yield the content of the shape anchored at `position`. A range is a text box's text."""
        for shape in self._shapes.pop(self._shape_ids.get(position, -1), []):
            yield from self.text_boxes.pop(_get_shape_id(shape), [])
            yield from _iter_word_art(shape)
            index = records.read_shape_properties(shape)[0].get(records.PICTURE_INDEX, 0)
            if entry := self._pictures.pop(index, None):
                yield self._read_picture(entry)

    def read_inline_content(self, offset: int) -> list[Item]:
        """Return the picture or WordArt at `offset` in the data stream."""
        if offset not in self._inline_images:
            data = self._data_stream[offset : offset + read_integer(self._data_stream, offset)]
            start = read_integer(data, 4, 2)
            if read_integer(data, 6, 2) == _NAMED_PICTURE_MODE:
                start += 1 + read_integer(data, start, 1)
            items = self._inline_images[offset] = []
            for record in iter_records(data[start:]):
                if record.type == records.SHAPE:
                    items += _iter_word_art(record)
                elif record.type == _PICTURE_ENTRY:
                    items.append(self._read_picture(record))
        return self._inline_images[offset]

    def _read_picture(self, entry: Record) -> EmbeddedImage:
        """Return the picture of an OfficeArtFBSE. A metafile has no data."""
        data = entry.body[36 + read_integer(entry.body, 33, 1) :]
        picture = next(
            iter_records(data or self._main_stream[read_integer(entry.body, 28) :]), None
        )
        if picture is None or picture.type in _METAFILE_TYPES:
            return EmbeddedImage(b"")
        # One or two hashes and a tag precede the image.
        return EmbeddedImage(bytes(picture.body[17 + 16 * (picture.instance % 2) :]))


def _iter_roots(data: memoryview) -> Iterator[Record]:
    """Yield the drawing group and the drawings, each of which follows a byte for its story."""
    offset = 0
    while root := next(iter_records(data[offset:]), None):
        yield root
        offset += 8 + len(root.body) + 1


def _get_shape_id(shape: Record) -> int:
    return read_integer(shape.get_child_body(records.SHAPE_ATOM), 0)


def _iter_word_art(shape: Record) -> Iterator[Text]:
    if text := records.read_shape_properties(shape)[1].get(records.WORD_ART_TEXT):
        yield Text(records.decode_string(text))


def _is_colored_background(shape: Record) -> bool:
    if not records.is_background(shape):
        return False
    values, _ = records.read_shape_properties(shape)
    color = values.get(records.FILL_COLOR, 0xFFFFFF)
    return bool(values.get(records.FILL_TYPE)) or not is_white(f"{color:06x}")
