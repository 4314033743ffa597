"""The viewer's rendering of Markdown, notebooks, source code and slides."""

import base64
import json
import re

import pytest
from playwright.sync_api import expect

from testkit.browser import assert_accessible
from testkit.samples.formats import SAMPLES
from testkit.samples.pdfs import draw_paragraphs, draw_pdf
from tests.e2e.steps import get_button, get_results, open_result, submit_search

IMAGE = SAMPLES["png"].content()
FILLER = "\n\n".join(f"Filler {number}: $a$, $b$, $c$, $d$." for number in range(40))
MARKDOWN = rf"""# Fields

{FILLER}

## Flux

- The **divergence** of $\vec{{E}}$ is 10<sup>3</sup>, and costs $5 or $6.

$$
\oint E \, dA = \frac{{Q}}{{\varepsilon_0}}
$$

![A sign](../figures/the%20sign.png) ![A tracker](http://images.test/pixel.png)

## Markup

```python
def compute_flux(): pass
```

<script>alert(1)</script>

<b onclick="alert(2)" style="position: fixed" id="root">Bold</b> <IMG src=x onerror="alert(3)">
<a href="javascript:alert(4)">Script link</a> $\href{{javascript:alert(5)}}{{x}}$ List<String>
and a <style> tag <!-- A hidden comment. --> [Sorting](../sorting.py) [Web link](https://example.org/)
"""
NOTEBOOK = {
    "nbformat": 4,
    "nbformat_minor": 5,
    "metadata": {"language_info": {"name": "python"}},
    "cells": [
        {"cell_type": "markdown", "metadata": {}, "source": ["# Pendulum\n", "It is $2\\pi$."]},
        {
            "cell_type": "code",
            "metadata": {},
            "source": ["import math\n", "print(amplitude)"],
            "outputs": [
                {"output_type": "stream", "name": "stdout", "text": ["\x1b[31m0.25 rad\x1b[0m\n"]},
                {
                    "output_type": "display_data",
                    "metadata": {},
                    "data": {"image/png": base64.b64encode(IMAGE).decode()},
                },
            ],
        },
    ],
}


def draw_preface(canvas):
    canvas.addPageLabel(0, "ROMAN_LOWER", start=12)
    draw_paragraphs(canvas, ["The author thanks her cartographer."])


FILES = {
    "atlas.pdf": draw_pdf(draw_preface),
    "lighthouse.epub": SAMPLES["epub"].content(),
    "course/notes/fields.md": MARKDOWN,
    "course/figures/the sign.png": IMAGE,
    "course/sorting.py": '"""Sorting."""\n\n\ndef heapsort(items):\n    return sorted(items)\n',
    "pendulum.ipynb": json.dumps(NOTEBOOK),
    "talk.srt": "1\n01:02:03,000 --> 01:02:09,500\nQuasars outshine their galaxies.\n",
    "bees.pptx": SAMPLES["pptx"].content(),
}


@pytest.fixture(scope="module")
def user_with_files(server):
    member = server.create_member("viewer")
    for path, content in FILES.items():
        member.upload_file(path.rpartition("/")[2], content, path)
    assert {file["status"] for file in member.wait_until_idle()["files"]} == {"ready"}
    return member


def assert_image_is_loaded(image):
    expect(image).to_have_attribute("src", re.compile("^blob:"))
    expect(image).not_to_have_js_property("naturalWidth", 0)


def test_markdown_is_rendered_with_formulas_and_library_images_and_inert_markup(
    visit, server, user_with_files
):
    page = visit(f"{server.url}/app/#/search?q=divergence", user_with_files, "phone")
    source = open_result(page, "fields.md")
    document = source.get_by_role("article")
    expect(document.locator("[aria-current] strong mark")).to_have_text("divergence")
    expect(document.locator("mark")).to_be_in_viewport()
    # These come after the first 100 formulas, so they are rendered when they come into view.
    expect(document.locator("p", has_text="Filler 39:").locator("math")).to_have_count(4)
    expect(document.locator("li math")).to_have_count(1)
    expect(document.locator("li")).to_contain_text("costs $5 or $6.")
    expect(document.locator("li sup")).to_have_text("3")
    expect(document.locator(".katex-display mfrac")).to_have_count(1)
    assert_image_is_loaded(document.get_by_role("img", name="A sign"))
    expect(document).to_contain_text("Image from the web, not loaded: A tracker")
    expect(document.locator(".hljs-keyword")).to_have_text(["def", "pass"])

    assert document.locator("b").evaluate("element => element.outerHTML") == "<b>Bold</b>"
    expect(document.locator("script, [onerror], [href^=javascript]")).to_have_count(0)
    expect(document.get_by_role("link")).to_have_text(["Sorting", "Web link"])
    expect(document).to_contain_text("List<String> and a <style> tag")
    expect(document).not_to_contain_text("hidden comment")
    assert_accessible(page)

    get_button(source, "Show the text").click()
    expect(source.locator("[aria-current] p").first).to_have_text("83Flux")
    get_button(source, "Show the original").click()
    document.get_by_role("link", name="Sorting").click()
    expect(page.get_by_role("heading", name="sorting.py")).to_be_focused()


def test_each_kind_of_locator_has_its_label_and_view(visit, server, user_with_files):
    page = visit(f"{server.url}/app/#/search?q=amplitude", user_with_files, color_scheme="dark")
    passage = page.locator("[aria-current=location]")
    expect(get_results(page).first).to_contain_text("cell 2")
    source = open_result(page, "pendulum.ipynb")
    expect(source.get_by_role("heading", name="Pendulum", exact=True)).to_be_visible()
    expect(source.locator("math")).to_have_count(1)
    expect(passage.locator("mark")).to_have_text("amplitude")
    expect(passage.locator(".hljs-keyword")).to_have_text("import")
    expect(passage.locator(".output").first).to_have_text("0.25 rad")
    assert_image_is_loaded(passage.get_by_role("img", name="The cell's output"))
    assert_accessible(page)

    submit_search(page, "heapsort")
    open_result(page, "sorting.py")
    expect(passage.locator("p", has=page.locator("mark .hljs-title")).last).to_have_text(
        "4def heapsort(items):"
    )
    assert_accessible(page)

    submit_search(page, "quasars")
    expect(get_results(page).first).to_contain_text("1:02:03–1:02:09")
    open_result(page, "talk.srt")
    expect(passage).to_have_text("1:02:03Quasars outshine their galaxies.")

    submit_search(page, "trimmed wick")
    expect(get_results(page).first).to_contain_text("chapter 2 · The lamp")
    submit_search(page, "cartographer")
    expect(get_results(page).first).to_contain_text("p. xii (PDF p. 1)")


def test_slide_is_shown_as_an_image_or_else_as_text(visit, server, user_with_files):
    """The shared server has no LibreOffice, so its state and one slide's image are mocked."""
    page = visit(f"{server.url}/app/", user_with_files, locale="zh-CN", expected_errors=[404])
    state = user_with_files.get_state()
    state["limits"]["has_slide_images"] = True
    page.route("**/knowledge-base", lambda route: route.fulfill(json=state))
    page.route("**/pages/3", lambda route: route.fulfill(body=IMAGE, headers={"X-Page-Count": "4"}))
    result = user_with_files.search("工蜂扇动翅膀")["results"][0]
    page.goto(f"{server.url}/app/#/library/{result['file_id']}?chunk={result['chunk_id']}")
    page.reload()
    assert_image_is_loaded(page.get_by_role("img", name="bees.pptx，第 3 张幻灯片"))
    expect(page.locator(".box")).to_have_count(0)

    page.get_by_role("group", name="bees.pptx").press("ArrowRight")
    expect(page.locator(".passage-group .name").first).to_have_text("第 4 张幻灯片")
