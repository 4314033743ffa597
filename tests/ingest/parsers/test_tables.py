"""Title and header detection and row serialization, which CSV files and worksheets share."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st


def format_csv(rows, **dialect):
    csv.writer(output := io.StringIO(), **dialect).writerows(rows)
    return output.getvalue()


@pytest.fixture
def parse_rows(parse_blocks):
    def parse(text):
        blocks = [block for block in parse_blocks("table.csv", text) if block.role == "table"]
        return [(block.table_header, block.text, block.locator.start_row) for block in blocks]

    return parse


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("preamble", [[], [["Fees, spring"], []], [["Exported:", "Monday"]]])
def test_any_separator_or_title_gives_the_same_rows(parse_rows, separator, preamble):
    table = [["Name", "Fee", "Note"], ["Ada", "1,5", "maps;\ntea"], [], ["Bo", "2,5", "keys"]]
    assert parse_rows(format_csv(preamble + table, delimiter=separator)) == [
        ("Name | Fee | Note", "Ada | 1,5 | maps; tea", len(preamble) + 2),
        ("Name | Fee | Note", "Bo | 2,5 | keys", len(preamble) + 4),
    ]


def test_separator_directive_and_text_formula_are_removed(parse_rows):
    assert parse_rows('sep=;\nCode;Name\n="007";Bond\n') == [("Code | Name", "007 | Bond", 2)]


def test_unbalanced_quote_does_not_affect_later_rows(parse_rows):
    result = parse_rows('Part,Size\nbolt,"3 inch\nnut,small\nnail,"long,\nthin"\n')
    assert [(text, row) for _, text, row in result] == [
        ('bolt | "3 inch', 2),
        ("nut | small", 3),
        ("nail | long, thin", 4),
    ]


def test_one_column_of_sentences_keeps_its_commas(parse_rows):
    assert parse_rows("Comment\nToo long, too loud\nFine\n") == [
        ("Comment", "Too long, too loud", 2),
        ("Comment", "Fine", 3),
    ]


def test_first_row_with_data_is_not_a_header(parse_rows):
    assert parse_rows("Ada,12\nBo,7\n") == [("", "Ada | 12", 1), ("", "Bo | 7", 2)]


def test_years_can_be_column_names(parse_rows):
    assert parse_rows("Crop,2025,2026\nRye,3,4\n") == [("Crop | 2025 | 2026", "Rye | 3 | 4", 2)]


def test_two_row_header_is_joined_per_column(parse_rows):
    assert parse_rows("Crop,Sown,,Reaped,\n,May,June,July,August\nRye,1,2,3,4\n") == [
        ("Crop | Sown May | Sown June | Reaped July | Reaped August", "Rye | 1 | 2 | 3 | 4", 3)
    ]


def test_right_aligned_group_name_does_not_apply_to_next_group(parse_rows):
    [(header, _, _)] = parse_rows("Crop,,Sown,,Reaped\n,May,June,July,August\nRye,1,2,3,4\n")
    assert header == "Crop | May | Sown June | July | Reaped August"


def test_notes_below_a_table_are_not_rows(parse_chunk_contents):
    notes = "(a) Weighed at the mill after the grain had dried for a week.\n(b) Wet.\n"
    assert parse_chunk_contents("crops.csv", "Crop,Tons\nRye,3\nOats,4\n" + notes) == [
        "Crop | Tons\nRye | 3\nOats | 4\n" + notes.strip()
    ]


def test_a_second_table_has_its_own_header(parse_rows):
    assert parse_rows("Crop,Tons\nRye,3\n\nTools\nTool,Keeper\nHoe,Ada\n") == [
        ("Crop | Tons", "Rye | 3", 2),
        ("Tool | Keeper", "Hoe | Ada", 6),
    ]


def test_text_in_numeric_column_after_empty_row_is_not_a_header(parse_rows):
    result = parse_rows("Name,Mark\nAda,91\n\nBo,absent\nCy,78\nDi,85\n")
    assert {header for header, _, _ in result} == {"Name | Mark"}


def test_each_chunk_of_a_long_cell_has_row_key_and_column_name(parse_chunk_contents):
    result = parse_chunk_contents(
        "films.csv", format_csv([["Film", "Plot"], ["Moonrise", "They sail on. " * 400]])
    )
    assert len(result) > 3
    assert all(text.startswith("Film: Moonrise\nPlot:\nThey sail on.") for text in result)


def test_wide_table_labels_each_value_and_repeats_row_key(parse_chunk_contents):
    names = [f"Question {n}" for n in range(150)]
    table = [["Pupil", *names], ["Ada", *(f"answer {n}" for n in range(150))]]
    last = parse_chunk_contents("survey.csv", format_csv(table))[-1]
    assert last.startswith("Pupil: Ada")
    assert last.endswith("Question 149: answer 149")


@settings(max_examples=200)
@given(st.lists(st.lists(st.sampled_from(["", "", "7{}", "w{}x", "w{}x " * 99]), max_size=5)))
def test_every_cell_is_kept_for_any_table_shape(parse_chunk_contents, shape):
    table = [
        [cell.replace("{}", f"{row:03}{column}") for column, cell in enumerate(cells)]
        for row, cells in enumerate(shape)
    ]
    result = " ".join(parse_chunk_contents("any.csv", "sep=,\n" + format_csv(table)))
    assert all(cell.split()[0] in result for row in table for cell in row if cell)


def test_rows_keep_their_cells_and_pipe_shifts_no_column(parse_blocks):
    blocks = parse_blocks("a.csv", "Command,Use,Count\nls | wc,Tally,1\n|,,2\ncd,Move,\n")
    assert [(block.text, block.cells) for block in blocks] == [
        ("ls|wc | Tally | 1", ["ls | wc", "Tally", "1"]),
        ("\\| |  | 2", ["|", "", "2"]),
        ("cd | Move", ["cd", "Move", ""]),
    ]
    assert [block.header_cells for block in blocks] == [["Command", "Use", "Count"], [], []]
