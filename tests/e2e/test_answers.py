"""Answers on the search page. Generated answers are scripted in the browser."""

import json

import pytest
from playwright.sync_api import expect

from testkit.browser import assert_accessible
from testkit.samples.pdfs import create_text_pdf
from tests.e2e.steps import get_button, get_results, read_clipboard, run_search, submit_search

FERRY = "The last ferry leaves the harbour at 23:40."
GLAZE = "Fire the celadon glaze at 1280 degrees."
MARKUP = "![seal](/seal.png) <img src=/seal.png> [Pay here](/pay)"
FILES = {
    "harbour.pdf": create_text_pdf(
        [
            ["The harbour office records the height of the water each day."],
            [f"Pilots board from the north pier, whatever the weather is. {FERRY} Dogs go free."],
        ]
    ),
    "pottery.md": "# Pottery\n\nDry the pots. Fire the **celadon** glaze at 1280 degrees.",
    "metals.csv": "Metal,Symbol,Melting point\nTungsten,W,3695\nGallium,Ga,302.9",
}
# Playwright's routing delivers a body at once, so this script supplies a stream that stays open.
STREAM_SCRIPT = """() => {
    const originalFetch = fetch;
    window.answerStreams = [];
    window.fetch = async (request) => {
        if (request.method !== "POST" || !request.url.endsWith("/answer"))
            return originalFetch(request);
        const body = await request.json();
        const start = (controller) => {
            answerStreams.push({ body, controller, request });
            request.signal.onabort = () => controller.error(request.signal.reason);
        };
        return new Response(new ReadableStream({ start }));
    };
}"""


class ScriptedAnswers:
    """Replaces the responses to the `POST /answer` requests of `page`."""

    def __init__(self, page):
        self._page = page
        self._request_count = 0
        page.evaluate(STREAM_SCRIPT)

    def wait_for_request(self):
        """Return the body of the next request."""
        self._request_count += 1
        self._page.wait_for_function(
            "count => answerStreams.length >= count", arg=self._request_count
        )
        return self.evaluate("stream => stream.body")

    def evaluate(self, function):
        return self._page.evaluate(f"({function})(answerStreams[{self._request_count - 1}])")

    def send_event(self, name, data):
        """Send a keep-alive comment and the event, in chunks that split multi-byte characters."""
        text = f": keep-alive\n\nevent: {name}\ndata: {json.dumps(data, ensure_ascii=False)}\n\n"
        self.evaluate(
            f"""({{ controller }}) => {{
                const bytes = new TextEncoder().encode({json.dumps(text)});
                for (let offset = 0; offset < bytes.length; offset += 50)
                    controller.enqueue(bytes.slice(offset, offset + 50));
            }}"""
        )

    def send_answer(self, sources, sentences, **fields):
        status = "answered" if sentences else "not_found"
        answer = {"status": status, "mode": "generated", "sentences": sentences}
        self.send_event("done", sources | answer | fields)


def create_sentence(text, *citations):
    return {"text": text, "is_supported": bool(citations), "citations": list(citations)}


def create_citation(sources, quote):
    result = next(result for result in sources["results"] if quote in result["content"])
    fields = {name: result[name] for name in ("file_id", "chunk_id", "source")}
    return fields | {"quote": quote, "locators": result["evidence"][-1]["locators"]}


def get_answer(page):
    return page.get_by_role("region", name="Answer")


def ask_follow_up(page, question):
    page.get_by_label("Ask a follow-up").fill(question)
    page.keyboard.press("Enter")


@pytest.fixture(scope="module")
def user_with_files(server):
    member = server.create_member("asker")
    for name, content in FILES.items():
        member.upload_file(name, content)
    assert member.wait_until_idle()["status"] == "ready"
    return member


@pytest.fixture(scope="module")
def sources(user_with_files):
    return user_with_files.search("ferry glaze gallium")


def test_quoted_sentence_opens_its_box_by_keyboard_and_after_reload(visit, server, user_with_files):
    page = visit(f"{server.url}/app/", user_with_files)
    submit_search(page, "When does the last ferry leave?")
    sentence = get_answer(page).get_by_role("link", name=FERRY, exact=True)
    sentence.press("Enter")
    page.reload()
    expect(sentence).to_have_attribute("aria-current", "true")
    expect(page.get_by_role("img", name="harbour.pdf, page 2")).to_be_visible()
    # The sentence starts in the middle of its paragraph's first line.
    box, figure = page.locator(".box").first.bounding_box(), page.locator("figure").bounding_box()
    assert 0.5 < (box["x"] - figure["x"]) / figure["width"] < 0.7
    assert_accessible(page)

    get_button(page, "Show the text").click()
    expect(page.locator("[aria-current=location] mark")).to_have_text([FERRY])
    page.keyboard.press("Escape")
    expect(sentence).to_be_focused()

    run_search(page, "What is the melting point of gallium?")
    get_answer(page).get_by_role("link", name="Melting point 302.9").click()
    expect(page.locator("[aria-current=location] mark")).to_have_text(["Gallium", "Ga", "302.9"])
    get_button(page, "Copy with citations").click()
    text = read_clipboard(page)
    assert "\n\nMetal: Gallium; Symbol: Ga; Melting point: 302.9 [1]\n" in text
    assert "\n[1] metals.csv, row 3" in text


def test_generated_answer_is_streamed_marked_inert_and_copied(
    visit, server, user_with_files, sources
):
    page = visit(f"{server.url}/app/", user_with_files, "phone", color_scheme="dark")
    answers, answer = ScriptedAnswers(page), get_answer(page)
    submit_search(page, "ferry and glaze?")
    answers.wait_for_request()
    answers.send_event("sources", sources)
    expect(get_results(page)).to_have_count(sources["result_count"])
    expect(answer).to_contain_text("Looking for the answer")

    draft = "末班渡轮" * 20
    answers.send_event("delta", {"text": draft})
    expect(answer).to_contain_text(draft)
    citations = [create_citation(sources, quote) for quote in (FERRY, GLAZE)]
    sentences = [create_sentence("It leaves at 23:40.", *citations), create_sentence(MARKUP)]
    answers.send_event("sentence", sentences[0])
    expect(answer.get_by_role("link", name="It leaves at 23:40.")).to_be_visible()
    expect(answer).not_to_contain_text(draft)
    answers.send_answer(sources, sentences, degraded=["answer_truncated"])
    expect(answer.locator(".unsupported")).to_have_text(f"{MARKUP}not supported by your files")
    expect(answer.locator("img, a:not([href^='#/search'])")).to_have_count(0)
    expect(answer).to_contain_text("output was cut off")
    assert_accessible(page)

    get_button(page, "Copy with citations").click()
    assert read_clipboard(page).split("\n\n") == [
        "ferry and glaze?",
        f"It leaves at 23:40. [1][2] {MARKUP} [not supported by your files]",
        "[1] harbour.pdf, p. 2\n[2] pottery.md, lines 1–3",
    ]
    answer.get_by_role("link", name="Citation 2: pottery.md").click()
    expect(page.locator(".document p[aria-current]")).to_be_visible()
    assert page.evaluate("[...CSS.highlights.get('quote')].map(String)") == [GLAZE.rstrip(".")]


def test_follow_up_has_history_and_scope_and_can_be_stopped(
    visit, server, user_with_files, sources
):
    citation = create_citation(sources, FERRY)
    page = visit(f"{server.url}/app/#/search?file={citation['file_id']}", user_with_files)
    answers, answer = ScriptedAnswers(page), get_answer(page)
    get_button(page, "Summarize this file").click()
    assert answers.wait_for_request()["file_ids"] == [citation["file_id"]]
    answers.send_event("sources", sources)
    answers.send_answer(sources, [create_sentence("A ferry leaves at 23:40.", citation)])
    expect(get_button(page, "Ask again")).to_be_visible()

    ask_follow_up(page, "And on Sundays?")
    assert answers.wait_for_request() == {
        "query": "And on Sundays?",
        "history": [{"question": "Summarize this file", "answer": "A ferry leaves at 23:40."}],
        "collection_ids": [user_with_files.id, "library"],
        "file_ids": [citation["file_id"]],
        "top_k": 8,
    }
    answers.send_event("sources", sources)
    answers.send_event("delta", {"text": "Unchecked"})
    expect(answer).to_contain_text("Unchecked")
    get_button(page, "Stop").press("Enter")
    expect(answer).to_contain_text("Stopped.")
    expect(answer).not_to_contain_text("Unchecked")
    assert answers.evaluate("stream => stream.request.signal.aborted")

    get_button(page, "Ask again").click()
    assert len(answers.wait_for_request()["history"]) == 1
    answers.send_event("sources", sources)
    answers.evaluate("stream => stream.controller.close()")
    expect(answer).to_contain_text("The server cannot be reached.")

    get_button(page, "Ask again").click()
    answers.wait_for_request()
    answers.send_event("sources", sources)
    answers.send_answer(sources, [])
    expect(answer).to_contain_text("No answer in this file. The nearest passages are below.")
    expect(get_results(page)).to_have_count(sources["result_count"])

    page.go_back()
    expect(answer.get_by_role("heading")).to_have_text(["Answer"])
    expect(answer).to_contain_text("A ferry leaves at 23:40.")


def test_chat_server_is_named_and_search_works_without_answers(visit, server, user_with_files):
    page = visit(
        f"{server.url}/app/#/library", user_with_files, locale="zh-CN", expected_errors=[503]
    )
    chat_server = {"host": "chat.example", "model": "qwen3", "is_local": False}
    questions = []

    def respond(route):
        if route.request.method == "GET":
            return route.fulfill(json={"mode": "generated", "chat_server": chat_server})
        questions.append(route.request.post_data_json["query"])
        return route.fulfill(status=503)

    page.route("**/answer", respond)
    page.get_by_role("link", name="搜索").click()
    expect(page.get_by_text("发送给 chat.example 上的 qwen3")).to_be_visible()
    page.keyboard.type("ferry\n")
    expect(page.get_by_role("region", name="回答")).to_contain_text("503")
    expect(page.locator(".result").first).to_contain_text("harbour.pdf")

    get_button(page, "关闭回答").click()
    page.get_by_role("searchbox").fill("gallium")
    page.keyboard.press("Enter")
    expect(page.locator(".result").first).to_contain_text("metals.csv")
    assert questions == ["ferry"]
