"""The list definitions of a doc file."""

from pkb_ingest.parsers.common.numbering import NUMBER_FORMATS_BY_CODE, ListInstance, ListLevel
from pkb_ingest.parsers.office.doc.container import DocContainer, Structure, StructureReader
from pkb_ingest.parsers.office.records import read_integer

_LEVEL_COUNT = 9
_SIMPLE_LIST_FLAG = 0x01
_LEGAL_FLAG, _RESTART_LIMIT_FLAG = 0x04, 0x08
_START_OVERRIDE_FLAG, _FORMAT_OVERRIDE_FLAG = 0x10, 0x20
# In a label, the character n stands for the number of the level with index n.
_LEVEL_REFERENCES = {index: f"%{index + 1}" for index in range(_LEVEL_COUNT)}


def read_list_instances(container: DocContainer) -> dict[int, ListInstance]:
    """Return the list instances (LFOs) by their 1-based index."""
    # The levels follow the structure, and are not included in its size.
    definitions = _read_definitions(container.read_structure(Structure.LISTS, to_stream_end=True))
    if not (data := container.read_structure(Structure.LIST_INSTANCES, to_stream_end=True)):
        return {}
    reader, instances = StructureReader(data), {}
    headers = [reader.read_bytes(16) for _ in range(reader.read_integer(4))]
    for number, header in enumerate(headers, 1):
        definition_id = read_integer(header, 0)
        levels, start_overrides = definitions.get(definition_id, {}).copy(), {}
        reader.read_bytes(4)
        for _ in range(header[12]):
            start, flags = reader.read_integer(4), reader.read_integer(4)
            index = flags & 0xF
            if flags & _FORMAT_OVERRIDE_FLAG:
                levels[index] = _read_level(reader)
                start = levels[index].start
            if flags & _START_OVERRIDE_FLAG:
                start_overrides[index] = start
        instances[number] = ListInstance(definition_id, levels, start_overrides)
    return instances


def _read_definitions(data: bytes) -> dict[int, dict[int, ListLevel]]:
    if not data:
        return {}
    reader = StructureReader(data)
    headers = [reader.read_bytes(28) for _ in range(reader.read_integer(2))]
    return {
        read_integer(header, 0): {
            index: _read_level(reader)
            for index in range(1 if header[26] & _SIMPLE_LIST_FLAG else _LEVEL_COUNT)
        }
        for header in headers
    }


def _read_level(reader: StructureReader) -> ListLevel:
    header = reader.read_bytes(28)
    reader.read_bytes(header[24] + header[25])
    return ListLevel(
        NUMBER_FORMATS_BY_CODE.get(header[4], "decimal"),
        reader.read_string().translate(_LEVEL_REFERENCES),
        read_integer(header, 0),
        bool(header[5] & _LEGAL_FLAG),
        header[26] if header[5] & _RESTART_LIMIT_FLAG else _LEVEL_COUNT,
    )
