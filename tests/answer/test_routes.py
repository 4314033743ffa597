import json

from testkit.member import KB
from testkit.samples.pdfs import create_text_pdf

NOTE = "# Bees\n\nA colony has one queen. Worker bees live for six weeks in summer.\n"
QUESTION = "How long do worker bees live?"


def parse_events(text):
    blocks = [dict(line.split(": ", 1) for line in b.split("\n")) for b in text.split("\n\n") if b]
    return [(block["event"], json.loads(block["data"])) for block in blocks]


def test_answer_is_the_same_as_json_and_as_events_and_uses_only_own_files(ada, bo):
    file_id = ada.add_file("bees.md", NOTE)
    body = ada.http.post(f"{KB}/answer", json={"query": QUESTION}).json()
    assert (body["status"], body["mode"], body["degraded"]) == ("answered", "quoted", [])
    (sentence,) = body["sentences"]
    (citation,) = sentence["citations"]
    assert sentence["text"] == citation["quote"] == "Worker bees live for six weeks in summer."
    assert (citation["file_id"], citation["source"]) == (file_id, "bees.md")
    assert [(it["start_line"], it["end_line"]) for it in citation["locators"]] == [(3, 3)]

    headers = {"Accept": "text/event-stream"}
    response = ada.http.post(f"{KB}/answer", json={"query": QUESTION}, headers=headers)
    assert response.headers["Content-Type"].startswith("text/event-stream")
    assert parse_events(response.text) == [
        ("sources", ada.search(QUESTION)),
        ("sentence", sentence),
        ("done", body),
    ]

    other = bo.http.post(f"{KB}/answer", json={"query": QUESTION, "file_ids": [file_id]}).json()
    assert (other["status"], other["sentences"], other["results"]) == ("not_found", [], [])


def test_pdf_is_quoted_across_languages_declined_and_summarized(ada):
    sentences = [
        "A bee colony has one queen, who lays two thousand eggs a day.",
        "Worker bees live for six weeks, and spend the last third of that time foraging.",
        "Drones are driven out of the colony in autumn, when flowers become scarce.",
    ]
    ada.add_file("bees.pdf", create_text_pdf([[" ".join(sentences)]]))

    def request_answer(query):
        return ada.http.post(f"{KB}/answer", json={"query": query}).raise_for_status().json()

    answer = request_answer("工蜂能活多久？")
    (citation,) = answer["sentences"][0]["citations"]
    assert citation["quote"] == sentences[1]
    first_line, second_line = (locator["bbox"] for locator in citation["locators"])
    left, _, right, _ = answer["results"][0]["location"]["bbox"]
    assert left < first_line[0] and first_line[3] < second_line[3] and second_line[2] < right

    declined = request_answer("Who won the 1998 World Cup?")
    assert (declined["status"], declined["sentences"]) == ("not_found", [])
    assert [result["source"] for result in declined["results"]] == ["bees.pdf"]

    for query in ("Summarize this file", "总结一下 bees.pdf"):
        assert [sentence["text"] for sentence in request_answer(query)["sentences"]] == sentences


def test_invalid_request_gets_an_http_status_instead_of_a_stream(ada):
    def get_status(body, **headers):
        headers["Accept"] = "text/event-stream"
        return ada.http.post(f"{KB}/answer", json=body, headers=headers).status_code

    assert get_status({"query": QUESTION}, Authorization="Bearer invalid") == 401
    assert get_status({"query": " "}) == 422
    assert get_status({"query": QUESTION, "history": [{"question": "Why?"}]}) == 422
