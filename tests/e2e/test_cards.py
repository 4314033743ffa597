"""Highlights, cards and the chat model's study aids in the browser."""

import pytest
from playwright.sync_api import expect

from testkit.browser import assert_accessible, navigate_to
from testkit.chat_server import STOP, ScriptedChatServer
from testkit.learner import Learner
from testkit.polling import wait_until
from testkit.samples.pdfs import create_text_pdf
from testkit.server import Server
from tests.e2e.steps import click_dialog_button, get_button, submit_search

QUEEN = "A colony has one queen and many thousand workers."
FACT = "Worker bees live for six weeks in summer."
HONEY = "蜂蜜的含水量通常低于百分之二十。"
NOTES = f"# Bees\n\n{QUEEN} Worker bees live for **six weeks** in summer.\n\n# 蜂蜜\n\n{HONEY}\n"

_FIND_RANGE = """(root, text) => {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT), positions = [];
    for (let node; (node = walker.nextNode()); )
        for (let offset = 0; offset < node.length; offset++) positions.push([node, offset]);
    const start = root.textContent.indexOf(text), range = new Range();
    const [node, offset] = positions[start + text.length - 1];
    range.setStart(...positions[start]);
    range.setEnd(node, offset + 1);
    return range;
}"""
_WAIT_FOR_NEXT_FRAME = """() => new Promise(resolve =>
    requestAnimationFrame(() => requestAnimationFrame(resolve)))"""
_LIST_MARKS = "[...CSS.highlights.get('card') ?? []].map(String).join('|')"


@pytest.fixture(scope="module")
def chat():
    with ScriptedChatServer() as chat:
        yield chat


@pytest.fixture(scope="module")
def server(tmp_path_factory, chat):
    """Not the shared server, which has no chat model."""
    with Server(tmp_path_factory.mktemp("cards"), chat_url=chat.url, chat_model="tutor") as server:
        yield server


def get_text_boxes(root, text):
    expect(root).to_contain_text(text)
    # Reading the layout starts the download of its fonts, which move the text.
    root.evaluate("async root => { root.offsetWidth; await document.fonts.ready }")
    # A ResizeObserver scales a PDF's text layer, in the next frame.
    root.evaluate(_WAIT_FOR_NEXT_FRAME)
    text_range = root.evaluate_handle(_FIND_RANGE, text)
    return text_range.evaluate("range => [...range.getClientRects()].map(box => box.toJSON())")


def get_centre(box):
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def select_text(page, root, text, size="desktop"):
    """Drag the mouse over `text`. Playwright cannot move a phone's selection handles."""
    boxes = get_text_boxes(root, text)
    if size == "phone":
        page.evaluate("getSelection().removeAllRanges()")
        root.evaluate_handle(_FIND_RANGE, text).evaluate("range => getSelection().addRange(range)")
        return
    page.mouse.move(boxes[0]["left"] + 1, get_centre(boxes[0])[1])
    page.mouse.down()
    page.mouse.move(boxes[-1]["right"] - 1, get_centre(boxes[-1])[1], steps=4)
    page.mouse.up()


def open_card_dialog(page, kind, size="desktop"):
    button = get_button(page.get_by_role("toolbar"), kind)
    (button.tap if size == "phone" else button.click)()
    return page.get_by_role("dialog")


def save_dialog(page, button_name="Save"):
    click_dialog_button(page, button_name)
    expect(page.get_by_role("dialog")).to_have_count(0)


def wait_for_marks(page, *texts):
    expect(page.get_by_role("button", name="Cards and highlights")).to_be_visible()
    wait_until(lambda: page.evaluate(_LIST_MARKS) == "|".join(texts))


def test_pdf_passage_becomes_a_card_that_is_reviewed_and_opens_its_box(page, ada, size):
    pdf = create_text_pdf([[HONEY], [f"{QUEEN} {FACT}", "Drones are expelled in autumn."]])
    file_id = ada.add_file("bees.pdf", pdf, "biology/bees.pdf")
    Learner(ada).save_term("heron")
    navigate_to(page, f"/library/{file_id}?page=2")
    layer = page.locator(".text-layer")
    select_text(page, layer, "six weeks", size)
    expect(page.get_by_role("toolbar")).to_be_visible()
    assert_accessible(page)
    dialog = open_card_dialog(page, "Cloze", size)
    expect(dialog.get_by_role("button", pressed=True)).to_have_text(["six", "weeks"])
    get_button(dialog, "summer").click()
    dialog.get_by_label("Note").fill("Longer in winter")
    assert_accessible(page)
    save_dialog(page)
    wait_for_marks(page, FACT.rstrip("."))

    navigate_to(page, "/review")
    expect(page.get_by_text("2 cards to review")).to_be_visible()
    page.get_by_label("What to review").select_option(label="My library / biology (1)")
    card = page.get_by_role("article")
    expect(card).to_have_text("Worker bees live for [ … ] in [ … ].")
    get_button(page, "Show the answer").click()
    expect(card).to_contain_text(FACT)
    expect(card).to_contain_text("Longer in winter")
    assert_accessible(page)

    card.get_by_role("link", name="biology/bees.pdf · p. 2").click()
    expect(page.get_by_role("img", name="bees.pdf")).to_be_visible()
    lines = ["Worker bees live for six weeks in", "summer."]
    expect(page.locator(".box")).to_have_count(len(lines))
    for line, element in zip(lines, page.locator(".box").all(), strict=True):
        box, word_boxes = element.bounding_box(), get_text_boxes(layer, line)
        assert (box["x"], box["x"] + box["width"], get_centre(box)[1]) == pytest.approx(
            (word_boxes[0]["left"], word_boxes[-1]["right"], get_centre(word_boxes[0])[1]), abs=3
        )

    get_button(page, "Back").click()
    get_button(page, "Show the answer").click()
    page.get_by_role("button", name="Easy").click()
    expect(page.get_by_text("Nothing is due")).to_be_visible()
    assert Learner(ada).get("/reviews/due", include="all")["total"] == 1


def test_highlights_are_marked_edited_listed_exported_and_deleted(desktop, ada):
    page, file_id = desktop, ada.add_file("notes.md", NOTES)
    navigate_to(page, f"/library/{file_id}")
    select_text(page, page.locator(".document"), "live for six weeks")
    open_card_dialog(page, "Highlight").get_by_label("Note").fill("<b>Exam</b>")
    save_dialog(page)
    get_button(page, "Show the text").click()
    select_text(page, page.locator(".groups"), "百分之二十")
    open_card_dialog(page, "Question").get_by_label("Question").fill("含水量上限？")
    save_dialog(page)
    get_button(page, "Show the original").click()
    wait_for_marks(page, "百分之二十", "live for six weeks")
    page.mouse.click(*get_centre(get_text_boxes(page.locator(".document"), "six weeks")[0]))
    page.get_by_role("dialog").get_by_label("Note").fill("<b>Final</b> exam")
    save_dialog(page)

    page.get_by_role("link", name="Cards", exact=True).click()
    rows = page.get_by_role("list", name="Cards").get_by_role("listitem")
    expect(rows).to_contain_text(["含水量上限？", "<b>Final</b> exam"])
    assert_accessible(page)
    get_button(page, "Export").click()
    with page.expect_download() as download:
        page.get_by_role("menuitem", name="Export as CSV").click()
    assert "question,含水量上限？,百分之二十," in download.value.path().read_text("utf-8-sig")
    get_button(rows.first, "Edit").click()
    click_dialog_button(page, "Delete")
    get_button(page.get_by_role("dialog", name="Delete this card"), "Delete").click()
    expect(rows).to_have_count(1)


def test_answer_and_checked_drafts_become_cards(desktop, ada, chat):
    page, file_id = desktop, ada.add_file("notes.md", NOTES)
    chat.responses = [["In summer, worker bees live for six weeks [1].", STOP]]
    page.reload()
    submit_search(page, "How long do worker bees live?")
    get_button(page, "Make a card").click()
    expect(page.get_by_role("dialog").get_by_label("Question")).to_have_value(
        "How long do worker bees live?"
    )
    save_dialog(page)
    select_text(page, page.locator(".sentence"), "six weeks")
    open_card_dialog(page, "Cloze")
    save_dialog(page)
    expect(page.get_by_role("region", name="Source")).to_have_count(0)

    unsupported = "Q: How many queens?\nA: A colony has 3 queens and many workers [1].\n"
    chat.responses = [[unsupported, f"Q: Who lives in a colony?\nA: {QUEEN} [1]", STOP]]
    navigate_to(page, f"/library/{file_id}")
    get_button(page, "Cards and highlights").click()
    page.get_by_role("menuitem", name="Draft cards").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("is sent to tutor at 127.0.0.1")
    dialog.get_by_label("Section").select_option("s1")
    click_dialog_button(page, "Draft")
    expect(dialog).to_contain_text("Left out: 1 card that the file does not support.")
    assert_accessible(page)
    save_dialog(page, "Add 1 card")

    assert [
        (card["kind"], card["text"], card["source"]["location"]["anchor"]["quote"])
        for card in Learner(ada).get("/cards")["items"]
    ] == [
        ("question", QUEEN, QUEEN),
        ("cloze", "In summer, worker bees live for six weeks.", FACT),
        ("question", "In summer, worker bees live for six weeks.", FACT),
    ]


def test_word_panel_explains_and_translates_the_sentence_on_request(visit, server, ada, chat):
    sentence = "20 geese sat on the bank, as in Fig. 3 (α = 0.5)."
    chapter_id = Learner(ada).create_chapter(f"The river was high. {sentence} They flew off.")
    url = f"{server.url}/app/#/books/read/{chapter_id}"
    page = visit(url, ada, "phone", locale="zh-CN")
    chat.requests.clear()
    chat.responses = [["<think>A shore.</think>河岸", STOP], ["<b>二十只鹅</b>坐在河岸上。", STOP]]
    page.locator("article span").get_by_text("bank", exact=True).tap()
    expect(page.get_by_text("这句话会发送给 127.0.0.1")).to_be_visible()
    assert chat.requests == []
    get_button(page, "句中词义").click()
    get_button(page, "用作我的释义").click()
    expect(page.get_by_role("textbox")).to_have_value("河岸")
    get_button(page, "翻译句子").click()
    expect(page.get_by_text("<b>二十只鹅</b>坐在河岸上。")).to_be_visible()
    assert_accessible(page)
    assert [request["messages"][-1]["content"].split("\n\n")[:-1] for request in chat.requests] == [
        [f"Sentence: {sentence}", "Word: bank"],
        [f"Sentence: {sentence}"],
    ]
