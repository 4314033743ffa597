"""Rendering a template as a `Message`, and its JSON form."""

import json
from pathlib import PurePosixPath
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pkb.messages import Message, create_message, message_from_dict, message_to_dict

MAX_PAGES = 5000


def get_params(message):
    return message_to_dict(message)["params"]


def test_text_is_formatted_and_parameters_keep_their_raw_values():
    file = SimpleNamespace(filename="笔记.pdf", _ratio=0.256)
    message = create_message("code", t"{file.filename}: over {MAX_PAGES:,}, {file._ratio:.0%}")
    assert message_to_dict(message) == {
        "error_code": "code",
        "params": {"filename": "笔记.pdf", "max_pages": 5000, "ratio": 0.256},
        "text": "笔记.pdf: over 5,000, 26%",
    }


def test_conversion_and_compound_expression_affect_only_the_text():
    name, count = "ada", 2
    message = create_message("code", t"{name!r} has {count} file{'s' * (count > 1)}")
    assert message.text == "'ada' has 2 files"
    assert get_params(message) == {"name": "ada", "count": 2}


def test_extra_parameters_are_absent_from_the_text():
    message = create_message("failed", t"Failed.", code=7, path=PurePosixPath("a/b"))
    assert (message.code, message.text) == ("failed", "Failed.")
    assert get_params(message) == {"code": 7, "path": "a/b"}


@pytest.mark.parametrize(
    ("slides", "expected_text"), [([1, 3], "[1, 3]"), ((2,), "[2]"), ([], "[]")]
)
def test_list_is_joined_with_commas_and_stays_a_list_parameter(slides, expected_text):
    message = create_message("code", t"[{slides}]")
    assert (message.text, get_params(message)) == (expected_text, {"slides": list(slides)})


def test_nested_messages_are_joined_with_spaces_and_keep_their_codes():
    page = 3
    warnings = [create_message("blank", t"Page {page} is blank."), create_message("end", t"End.")]
    message = create_message("outer", t"Failed. {warnings}")
    assert message.text == "Failed. Page 3 is blank. End."
    assert get_params(message)["warnings"] == [
        {"error_code": "blank", "params": {"page": 3}, "text": "Page 3 is blank."},
        {"error_code": "end", "params": {}, "text": "End."},
    ]


@pytest.mark.parametrize(
    ("name", "expected"),
    [("x" * 400, "x" * 400), ("x" * 401, "x" * 400 + "…"), ("a\udc80b", "a?b"), ("{0}", "{0}")],
    ids=["at the limit", "over the limit", "unpaired surrogate", "braces"],
)
def test_value_is_sanitized_in_both_text_and_parameters(name, expected):
    message = create_message("code", t"{name}")
    assert (message.text, get_params(message)) == (expected, {"name": expected})


def test_empty_message_has_no_parameters():
    assert message_to_dict(Message()) == {"error_code": "", "params": {}, "text": ""}


@given(st.text(st.characters()) | st.integers() | st.lists(st.text()))
def test_message_round_trips_through_protobuf_and_json(value):
    message = create_message("code", t"Invalid value {value}.")
    fields = message_to_dict(Message.FromString(message.SerializeToString()))
    assert message_to_dict(message_from_dict(json.loads(json.dumps(fields)))) == fields
    assert fields["text"] == message.text
