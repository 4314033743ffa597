"""The study features: text import, chapter rendering, lookup, review and list imports.

The text is WordNet's definitions, which have more distinct words than any novel.
"""

import itertools
import statistics
import tempfile
from collections import Counter
from functools import partial

from benchmarks.report import compute_percentile, measure_median_ms, measure_seconds, report_result
from pkb.common.settings import MIB
from pkb_study.dictionaries import wordnet
from pkb_study.text import words
from testkit import browser as browsing
from testkit.learner import Learner
from testkit.server import Server

SAVED_WORDS, SAVED_PHRASES, CHAPTER_WORDS, DICTIONARY_ENTRIES = 20_000, 1000, 5000, 200_000

# Milliseconds from the route change until a frame with every word is painted.
_RENDER_TIME_SCRIPT = """async ([route, count]) => {
    const startTime = performance.now();
    location.hash = route;
    while (document.querySelectorAll("article span").length < count) {
        await new Promise(requestAnimationFrame);
    }
    await new Promise((drawn) => setTimeout(drawn));
    return performance.now() - startTime;
}"""


def build_english_text(size: int) -> str:
    lines = (wordnet.DATA_DIRECTORY / "data.noun").read_text().splitlines()
    glosses = (line.partition(" | ")[2].strip() for line in lines)
    sentences = [f"{gloss.capitalize()}." for gloss in glosses if gloss]
    paragraphs = (
        " ".join(sentences[offset : offset + 6]) for offset in range(0, len(sentences), 6)
    )
    return "\n\n".join(paragraphs)[:size]


def measure_text_import(learner: Learner, text: str) -> None:
    ids = {}
    duration = measure_seconds(lambda: ids.update(learner.import_text(text)))
    report_result(
        "Paste 4 MiB, until ready", duration, "s", "the first text since the start; target 5 s"
    )
    path, numbers = f"/chapters/{ids['chapterId']}/page", itertools.count(1, 5)
    duration = measure_median_ms(
        lambda: learner.send_request("GET", path, params={"number": next(numbers)})
    )
    report_result("Fetch one of its pages", duration, "ms", "about 6,000 words")


def measure_word_list_import(learner: Learner, text: str, chapter: list[words.Token]) -> None:
    families = Counter(token.lemma for token in words.tokenize(text)).most_common(SAVED_WORDS)
    pairs = [f"{first.text} {second.text}" for first, second in itertools.pairwise(chapter)][::5]
    statuses = itertools.cycle(["known"] * 4 + ["learning"])
    terms = [family for family, _ in families] + pairs[:SAVED_PHRASES]
    word_list = "word,meaning,status\n" + "".join(
        f"{term},释义,{next(statuses)}\n" for term in terms
    )
    duration = measure_seconds(lambda: learner.import_words(word_list.encode()))
    saved = learner.get("/terms")["total"]
    assert saved >= SAVED_WORDS
    report_result("Import a word list", duration, "s", f"{saved:,} words and phrases")


def measure_chapter_render(server: Server, learner: Learner, chapter_id: str) -> None:
    if reason := browsing.get_browser_skip_reason():
        print(f"| A chapter on the screen | not measured | {reason} |")
        return
    with browsing.launch_browser() as browser:
        page = browsing.BrowserSession(browser).open(f"{server.url}/app/", learner.member)
        times = []
        for _ in range(8):
            browsing.navigate_to(page, "/books")
            page.get_by_role("progressbar").first.wait_for()
            script_arguments = [f"/books/read/{chapter_id}", CHAPTER_WORDS]
            times.append(page.evaluate(_RENDER_TIME_SCRIPT, script_arguments))
    note = f"with those words saved; the first time {times[0]:.0f} ms; target 300 ms"
    report_result("A 5,000-word chapter on the screen", statistics.median(times), "ms", note)


def measure_lookup(server: Server, learner: Learner, query_words: list[str]) -> None:
    headwords = itertools.chain(query_words, (f"entry{number}" for number in itertools.count()))
    rows = "".join(
        f"{word},n. 释义\n" for word in itertools.islice(headwords, DICTIONARY_ENTRIES)
    ).encode()
    admin = Learner(server.admin)
    duration = measure_seconds(
        lambda: admin.request_data("POST", "/dictionaries?name=Bilingual", content=rows)
    )
    report_result("Import a dictionary", duration, "s", f"{DICTIONARY_ENTRIES:,} entries")
    times = [
        1000 * measure_seconds(partial(learner.get, "/dictionary", word=word))
        for word in query_words
    ]
    note = f"in that and WordNet; p95 {compute_percentile(times, 95):.1f} ms; target 20 ms"
    report_result("Look a word up", statistics.median(times), "ms", note)


def measure_review(learner: Learner) -> None:
    cards = learner.get("/reviews/due")["cards"]

    def grade_card() -> None:
        learner.submit_review(cards.pop()["term"], 3)
        learner.get("/reviews/due")

    report_result("Grade a card and fetch the next", measure_median_ms(grade_card), "ms")


def main() -> None:
    text = build_english_text(4 * MIB)
    tokens = words.tokenize(text[:50_000])[:CHAPTER_WORDS]
    with tempfile.TemporaryDirectory() as home, Server(home) as server:
        learner = Learner(server.create_member())
        measure_text_import(learner, text)
        measure_word_list_import(learner, text, tokens)
        measure_chapter_render(server, learner, learner.create_chapter(text[: tokens[-1].end]))
        measure_lookup(server, learner, list(dict.fromkeys(token.text for token in tokens))[:300])
        measure_review(learner)


if __name__ == "__main__":
    main()
