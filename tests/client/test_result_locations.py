import pytest

from pkb.cli.results import format_location


@pytest.mark.parametrize(
    ("locators", "expected"),
    [
        ([{"page": 3}], "page 3"),
        ([{"page": 3, "page_label": "iii"}] * 2, "page 3 (printed iii)"),
        (
            [{"page": 9, "page_label": "1"}, {"page": 10, "page_label": "2"}],
            "pages 9-10 (printed 1-2)",
        ),
    ],
)
def test_location_names_the_printed_page_numbers(locators, expected):
    assert format_location(locators) == expected


@pytest.mark.parametrize(
    ("locators", "expected"),
    [
        ([{"chapter": 2}], "chapter 2"),
        ([{"cell": 4}, {"cell": 5}], "cells 4-5"),
        ([{"start_seconds": 0.0, "end_seconds": 3725.5}], "0:00-1:02:06"),
    ],
)
def test_location_names_chapters_cells_and_times(locators, expected):
    assert format_location(locators) == expected
