"""Generated answers against a scripted chat server, with the real search and cross-encoder."""

import asyncio

import pytest

from pkb.common.chat import client as chat_client
from pkb.common.settings import Settings
from pkb.operations import doctor
from pkb_answer.generation import answers
from pkb_answer.generation.prompt import count_message_tokens
from testkit.answer_service import LocalAnswerService
from testkit.chat_server import STOP, ScriptedChatServer, Stall, Status, encode_chunk
from testkit.courses import Course
from testkit.texts import generate_prose

QUESTION = "How long do worker bees live?"
FACT = "Worker bees live for six weeks in summer."
ANSWER = ["Worker bees live ", "for six weeks in summer [", "1].", STOP]
FILES = {
    "bees.md": f"# Bees\n\nA colony has one queen.\n{FACT}\n",
    "lease.md": "# Rent\n\nThe rent is 900 euros.\n\n# Pets\n\nThe tenant may keep one cat.\n",
    "almanac.md": generate_prose(1, 12, words=120),
}


@pytest.fixture(scope="module")
def member(server):
    member = server.create_member()
    member.file_ids = {name: member.add_file(name, text) for name, text in FILES.items()}
    return member


@pytest.fixture
def chat():
    with ScriptedChatServer() as chat:
        yield chat


@pytest.fixture
def service(server, member, chat, monkeypatch):
    monkeypatch.setattr(chat_client, "RETRY_DELAYS_SECONDS", (0, 0))
    return LocalAnswerService(server, member, chat_url=chat.url)


def get_texts(answer):
    return [sentence.text for sentence in answer.sentences]


def get_prompt(chat):
    return chat.requests[-1]["messages"][-1]["content"]


def test_text_is_streamed_and_each_sentence_is_checked(service, chat):
    service.settings["chat_api_key"] = "secret"
    chat.responses = [
        [*ANSWER[:-1], " A colony has 3 queens [1]. The rent is 900 euros [1].", STOP]
    ]
    sources, *events, done = service.list_events(QUESTION, top_k=20)
    answer = done.done
    assert [event.delta for event in events[:2]] == ["Worker bees live", " for six weeks in summer"]
    assert [e.sentence for e in events if e.HasField("sentence")] == list(answer.sentences)
    assert (answer.status, answer.mode, answer.degraded) == ("answered", "generated", [])
    assert answer.results == sources.sources.results
    assert [
        (s.text, s.is_supported, [(c.source, c.quote) for c in s.citations])
        for s in answer.sentences
    ] == [
        (FACT, True, [("bees.md", FACT)]),
        ("A colony has 3 queens.", False, []),
        ("The rent is 900 euros.", True, [("lease.md", "The rent is 900 euros.")]),
    ]
    assert answer.sentences[0].citations[0].locators[0].end_line == 4
    assert get_prompt(chat).startswith("Passages:\n\n[1] bees.md / Bees\n")
    assert sorted(chat.requests[0]) == ["messages", "model", "stream"]
    assert chat.authorizations == ["Bearer secret"]


def test_chinese_answer_is_checked_against_english_passages(service, chat):
    chat.responses = [
        ["工蜂在夏季的寿命为六周[1]。工蜂在夏季的寿命为九周[1]。蜂蜜可以治疗咳嗽[1]。", STOP]
    ]
    answer = service.answer_question("工蜂能活多久？")
    assert [[c.quote for c in s.citations] for s in answer.sentences] == [[FACT], [], []]
    assert "请用中文回答" in get_prompt(chat)


@pytest.mark.parametrize(
    "response",
    [
        ["<think>The rent is 900 euros [2].\n", "So.</th", "ink>\n", *ANSWER],
        ["The rent is 900 euros [2].\n", "So.</think>", *ANSWER],
        [encode_chunk(reasoning_content="The rent is\u2028900 euros."), *ANSWER],
        [b'data: {"choices": []}\r\n\r\n', *ANSWER[:-1], b"data: [DONE]\n\n"],
        Status(200, {"choices": [{"message": {"content": f"{FACT} [1]"}}]}),
    ],
    ids=["think_block", "end_tag_only", "reasoning_field", "no_finish_reason", "not_streamed"],
)
def test_server_variants_give_the_same_answer(service, chat, response):
    chat.responses = [response]
    answer = service.answer_question(QUESTION)
    assert (answer.mode, answer.degraded, get_texts(answer)) == ("generated", [], [FACT])


@pytest.mark.parametrize(
    ("responses", "expected_request_count"),
    [
        ([Status(401, {})], 1),
        ([Status(500, {})], 1),
        ([Status(429, {})] * 4, 3),
        ([Status(429, {}, {"Retry-After": "60"})] * 2, 1),
        ([Status(200, {"message": "Hello"})], 1),
        ([[Stall()]], 1),
        ([["The rent is 900 euros [2]. It", Stall()]], 1),
        ([["The rent is 900 euros [2]. It"]], 1),
        ([["Worker", b'data: {"error": {"message": "Out of memory"}}\n\n']], 1),
        ([[b"data: {\n\n"]], 1),
        ([[STOP]], 1),
        ([["<think>Worker bees live.", encode_chunk("length")]], 1),
    ],
    ids=[
        *("401", "500", "429", "long_retry_after", "other_json", "stall_at_start", "stall_midway"),
        *("disconnect", "error_event", "malformed_event", "empty", "cut_off_in_reasoning"),
    ],
)
def test_failure_falls_back_to_a_quoted_answer(service, chat, responses, expected_request_count):
    if isinstance(responses[0], list) and isinstance(responses[0][-1], Stall):
        service.settings["chat_timeout_seconds"] = 0.5
    chat.responses = list(responses)
    answer = service.answer_question(QUESTION)
    assert (answer.mode, answer.degraded) == ("quoted", ["chat_model_unavailable"])
    assert get_texts(answer) == [FACT]
    assert len(chat.requests) == expected_request_count


def test_429_is_retried(service, chat):
    chat.responses = [Status(429, {}, {"Retry-After": "0"}), ANSWER]
    assert service.answer_question(QUESTION).mode == "generated"


def test_cut_off_sentence_is_dropped(service, chat):
    chat.responses = [[f"{FACT} [1] The rent is 9", encode_chunk("length")]]
    answer = service.answer_question(QUESTION)
    assert (get_texts(answer), answer.degraded) == ([FACT], ["answer_truncated"])


def test_endless_completion_is_stopped(service, chat, monkeypatch):
    monkeypatch.setattr(answers, "MAX_ANSWER_CHARACTERS", 100)
    chat.responses = [[*[f"{FACT} [1] "] * 3, Stall()]]
    assert service.answer_question(QUESTION).degraded == ["answer_truncated"]
    assert chat.client_disconnected.wait(30)


def test_cancellation_closes_the_connection_to_the_model(service, chat):
    async def cancel_after_first_delta():
        has_delta = asyncio.Event()

        async def read_events():
            async for event in service.stream_events(QUESTION):
                if event.delta:
                    has_delta.set()

        task = asyncio.create_task(read_events())
        await has_delta.wait()
        task.cancel()
        return await asyncio.to_thread(chat.client_disconnected.wait, 30)

    chat.responses = [["Worker bees", Stall()]]
    assert asyncio.run(cancel_after_first_delta())


def test_model_can_decline(service, chat):
    chat.responses = [["NOT", "_FO", "UND", ".", STOP]]
    sources, done = service.list_events("Who won the match?")
    assert (done.done.status, done.done.mode, get_texts(done.done)) == (
        "not_found",
        "generated",
        [],
    )
    assert len(done.done.results) == len(sources.sources.results) == 5


def test_model_is_not_called_without_results(service, chat):
    assert service.answer_question(QUESTION, folder="empty").status == "not_found"
    assert chat.requests == []


def test_follow_up_is_searched_and_sent_with_its_history(service, chat):
    chat.responses = [ANSWER]
    history = [{"question": QUESTION, "answer": "Six weeks."}]
    answer = service.answer_question("In which season?", history=history, top_k=1)
    assert [result.source for result in answer.results] == ["bees.md"]
    assert [m["content"] for m in chat.requests[0]["messages"][1:-1]] == [QUESTION, "Six weeks."]


def test_summary_reads_the_whole_document(service, member, chat):
    chat.responses = [["The rent is 900 euros [1]. The tenant may keep one cat [2].", STOP]]
    file_ids = [member.file_ids["lease.md"]]
    answer = service.answer_question("Summarize this file", file_ids=file_ids, top_k=1)
    assert "900 euros" in get_prompt(chat) and "one cat" in get_prompt(chat)
    cited_ids = {sentence.citations[0].chunk_id for sentence in answer.sentences}
    assert cited_ids == {result.chunk_id for result in answer.results}
    assert answer.degraded == []


def test_comparison_shares_the_context_budget_and_reads_only_own_files(service, member, chat, bo):
    service.settings["chat_context_tokens"] = 1000
    chat.responses = [ANSWER]
    file_ids = [*member.file_ids.values(), bo.add_file("diary.md", "The password is tulip.")]
    answer = service.answer_question("Compare them", file_ids=file_ids, top_k=1)
    assert answer.degraded == ["context_truncated"]
    assert 700 < count_message_tokens(chat.requests[0]["messages"]) <= 1000
    assert all(text in get_prompt(chat) for text in (FACT, "900 euros", "one cat", "almanac.md"))
    assert "tulip" not in get_prompt(chat)


def test_comparison_reads_selected_files_of_every_searched_collection(service, member, chat, bo):
    chat.responses = [ANSWER]
    course = Course(member)
    file_ids = [
        member.file_ids["bees.md"],
        course.files.add_file("wasps.md", "Wasps build paper nests."),
        bo.add_file("diary.md", "The password is tulip."),
    ]
    collection_ids = [member.id, course.id]
    service.answer_question("Compare them", file_ids=file_ids, collection_ids=collection_ids)
    assert FACT in get_prompt(chat) and "paper nests" in get_prompt(chat)
    assert "tulip" not in get_prompt(chat)


def test_loopback_bypasses_the_proxy(service, chat, monkeypatch):
    chat.responses = [ANSWER]
    with ScriptedChatServer() as proxy:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        assert service.answer_question(QUESTION).mode == "generated"
    assert proxy.requests == []


def test_doctor_tries_the_chat_server(chat):
    chat.responses = [["OK", STOP], Status(401, {})]
    settings = Settings(chat_url=chat.url, chat_model="test-model")
    assert list(doctor._check_chat_model(settings)) == [("ok", "test-model responds.")]
    ((severity, text),) = doctor._check_chat_model(settings)
    assert severity == "FAULT" and "HTTP status 401" in text
