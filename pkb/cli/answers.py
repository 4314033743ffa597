"""Formats an answer for the terminal."""

from pkb.cli.results import format_location, print_degraded_reasons, print_results
from pkb.cli.terminal import print_line
from pkb.client.answers import Answer


def print_answer(answer: Answer) -> None:
    """Print each sentence with the numbers of its sources, and then the sources."""
    if answer["status"] == "not_found":
        print_line("No answer was found in your files.")
        if answer["results"]:
            print_line("These passages are the nearest:")
            print_line("")
            print_results(answer)
        else:
            print_degraded_reasons(answer["degraded"])
        return
    numbers: dict[tuple[str, str], int] = {}
    for sentence in answer["sentences"]:
        marks = []
        for citation in sentence["citations"]:
            location = format_location(citation["locators"]) if citation["locators"] else ""
            source = ", ".join(filter(None, (citation["source"], location)))
            quote = " ".join(citation["quote"].split())
            if answer["mode"] == "generated":
                source += f': "{quote}"'
            marks.append(numbers.setdefault((citation["file_id"], source), len(numbers) + 1))
        suffix = "".join(f"[{number}]" for number in dict.fromkeys(marks)) or "[not supported]"
        print_line(f"{' '.join(sentence['text'].split())} {suffix}")
    if numbers:
        print_line("")
    for (_, source), number in numbers.items():
        print_line(f"[{number}] {source}")
    print_degraded_reasons(answer["degraded"])
