"""Parses JSON into lines of keys and values, in small blocks that each have a JSON pointer."""

import json
import re
from collections.abc import Iterator
from itertools import chain

from pkb.common.text.sentences import estimate_tokens
from pkb.errors import PkbError, Reason
from pkb.ingest.v1.artifacts_pb2 import Block, Slice
from pkb_ingest.chunking.chunker import TARGET_CHUNK_TOKENS
from pkb_ingest.parsers.common import locators
from pkb_ingest.parsers.common.decoding import read_text, remove_surrogates
from pkb_ingest.parsers.common.slicing import Step, build_slices
from pkb_ingest.parsers.common.source import Source


class _Object(list[tuple[str, "_Value"]]):
    """An object's members in source order. A dict would drop members with duplicate keys."""


# Numbers keep their source text.
type _Value = str | bool | _Object | list[_Value] | None

_DECODER = json.JSONDecoder(
    object_pairs_hook=_Object, parse_float=str, parse_int=str, parse_constant=str, strict=False
)
_STRING = r'"(?:[^"\\]|\\.)*+"?'
_COMMENT = r"//[^\n]*+|/\*.*?(?:\*/|\Z)"
# Configuration files have comments and trailing commas; chat model output has a code fence.
_NONSTANDARD_SYNTAX = re.compile(
    rf"({_STRING})|{_COMMENT}|```\w*|,(?=(?:\s|{_COMMENT})*+[\]}}])", re.DOTALL
)
_WHITESPACE = re.compile(r"\s*")
_TITLE_KEYS = ("title", "name", "heading", "chapter", "section", "topic", "标题", "名称")
_MAX_LABEL_LENGTH = 80
_MAX_WORD_BYTES = 24
# Every block repeats its pointer. Below a longer one, blocks get the pointer of an ancestor.
_MAX_POINTER_LENGTH = 4000
# A value with more nodes and characters than this cannot fit in a chunk.
_MAX_RECORD_LENGTH = 24 * TARGET_CHUNK_TOKENS


def parse(source: Source, resume: bytes) -> Iterator[Slice]:
    text = read_text(source)
    root = _decode_json(text, source)
    _check_depth(root, source)
    total = len(root) if isinstance(root, list) else 1
    return build_slices(_iter_steps(root), total, "entries", resume)


def _decode_json(text: str, source: Source) -> _Value:
    try:
        try:
            if source.format == "jsonl":
                return list(_decode_sequence(text))
            return _DECODER.decode(text)  # type: ignore[no-any-return]
        except json.JSONDecodeError:
            text = _NONSTANDARD_SYNTAX.sub(
                lambda match: match[1] or re.sub(".", " ", match[0]), text
            )
            values = list(_decode_sequence(text))
            return values[0] if len(values) == 1 and source.format == "json" else values
    except json.JSONDecodeError as error:
        line, column = error.lineno, error.colno
        raise PkbError(
            Reason.UNREADABLE,
            "json_invalid",
            t"{source.filename} is not valid JSON (line {line}, column {column}: "
            t"{error.msg.removesuffix(' starting at')}). "
            t"Correct it, or name it .txt to have it read as plain text.",
        ) from None
    except RecursionError:
        raise _create_depth_error(source) from None


def _decode_sequence(text: str) -> Iterator[_Value]:
    """Yield consecutive values, as in JSON Lines. They get the pointers of array elements."""
    end = 0
    while (whitespace := _WHITESPACE.match(text, end)) and whitespace.end() < len(text):
        value, end = _DECODER.raw_decode(text, whitespace.end())
        yield value


def _check_depth(root: _Value, source: Source) -> None:
    level = [root]
    for _ in range(source.options.max_json_depth + 1):
        containers = [value for value in level if isinstance(value, list)]
        if not containers:
            return
        level = [value for container in containers for _, value in _iter_members(container)]
    raise _create_depth_error(source)


def _create_depth_error(source: Source) -> PkbError:
    max_depth = source.options.max_json_depth
    return PkbError(
        Reason.TOO_LARGE,
        "json_too_deep",
        t"{source.filename} is nested more than {max_depth} levels deep.",
    )


def _iter_members(container: _Object | list[_Value]) -> Iterator[tuple[str | int, _Value]]:
    return iter(container) if isinstance(container, _Object) else enumerate(container)


def _iter_steps(root: _Value) -> Iterator[Step]:
    if not isinstance(root, list) or _is_scalar_array(root):
        yield _create_block(_format_value("", root), "", []), 1
        return
    path = [] if _estimate_record_size(root) else _find_title(root)
    for done, (key, value) in enumerate(_iter_members(root), 1):
        yield from ((block, done) for block in _iter_blocks(key, value, "", path))


def _iter_blocks(
    key: str | int, value: _Value, parent_pointer: str, path: list[str], is_addressable: bool = True
) -> Iterator[Block]:
    pointer = f"{parent_pointer}/{str(key).replace('~', '~0').replace('/', '~1')}"
    if not (is_addressable := is_addressable and len(pointer) <= _MAX_POINTER_LENGTH):
        pointer = parent_pointer
    name = key if isinstance(key, str) else ""
    if not isinstance(value, list) or _is_scalar_array(value):
        is_title = name.lower() in _TITLE_KEYS and [value] == path[-1:]
        yield _create_block(
            _format_value(name, value), pointer, path, "heading" if is_title else "body"
        )
        return
    size = _estimate_record_size(value)
    if size and not _has_prose(value):
        yield _create_block(_format_value(name, value), pointer, path)
        return
    label = []
    if name:
        path = path if size else [*path, name[:_MAX_LABEL_LENGTH]]
        label = [
            _create_block(
                f"{name}:" if size else name, pointer, path, "body" if size else "heading"
            )
        ]
    path = path if size else path + _find_title(value)
    child_blocks = chain.from_iterable(
        _iter_blocks(*member, pointer, path, is_addressable) for member in _iter_members(value)
    )
    for index, block in enumerate(chain(label, child_blocks)):
        if index == 0 and size:
            block.record_size = size
        yield block


def _create_block(text: str, pointer: str, path: list[str], role: str = "body") -> Block:
    text, pointer, *path = (remove_surrogates(part) for part in (text, pointer, *path))
    return Block(
        text=text, role=role, heading_path=path, locator=locators.create_json_locator(pointer)
    )


def _find_title(value: _Value) -> list[str]:
    members = value if isinstance(value, _Object) else []
    titles = [
        text for name, text in members if name.lower() in _TITLE_KEYS and isinstance(text, str)
    ]
    return [title for title in titles[:1] if 0 < len(title) <= _MAX_LABEL_LENGTH]


def _estimate_record_size(value: _Value) -> float:
    """Return the token count of `value` if it fits in a chunk, or 0 if it is a section."""
    if _exceeds_record_length(value):
        return 0
    size = 0.0
    for line in _iter_lines("", value):
        size += estimate_tokens(remove_surrogates(line)) + 1
        if size > TARGET_CHUNK_TOKENS:
            return 0
    return size or 1


def _exceeds_record_length(value: _Value) -> bool:
    """Stop at the limit, because a large value is tested again at each level above it."""
    pending, length = [value], 0
    while pending:
        current = pending.pop()
        length += len(current) if isinstance(current, str | list) else 0
        if length > _MAX_RECORD_LENGTH:
            return True
        if isinstance(current, _Object):
            pending += chain.from_iterable(current)
        elif isinstance(current, list):
            pending += (member for _, member in _iter_members(current))
    return False


def _has_prose(value: _Value) -> bool:
    """Return whether `value` holds a long string, so that each member needs its own pointer.

    One pointer is enough for a few names and numbers.
    """
    if isinstance(value, list):
        return any(_has_prose(child) for _, child in _iter_members(value))
    return isinstance(value, str) and len(value.encode(errors="ignore")) > _MAX_WORD_BYTES


def _is_scalar_array(value: _Value) -> bool:
    """Return whether `value` is an array of numbers or words, which share a line and a pointer."""
    if not isinstance(value, list) or isinstance(value, _Object):
        return False
    return not any(isinstance(item, list) or _has_prose(item) for item in value)


def _format_value(name: str, value: _Value) -> str:
    return "\n".join(_iter_lines(name, value))


def _iter_lines(name: str, value: _Value) -> Iterator[str]:
    if isinstance(value, list) and not _is_scalar_array(value):
        if name:
            yield f"{name}:"
        for key, child in _iter_members(value):
            yield from _iter_lines(key if isinstance(key, str) else "", child)
        return
    items = value if isinstance(value, list) else [value]
    text = ", ".join(item if isinstance(item, str) else json.dumps(item) for item in items)
    yield f"{name}: {text}" if name else text
