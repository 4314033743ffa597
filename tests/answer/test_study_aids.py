"""Draft cards and explanations against a scripted chat server, with the real support check."""

import asyncio
import contextlib

import pytest

from pkb.answer.v1.study_aids_pb2 import DraftCardsRequest, ExplainSentenceRequest
from pkb.common.settings import Settings
from pkb.errors import PkbError
from pkb.ingest.v1.ingest_pb2 import FileRef
from pkb_answer.backends import Backends
from pkb_answer.study_aids.servicer import StudyAidServicer
from testkit.chat_server import STOP, ScriptedChatServer, Status, encode_chunk
from testkit.member import KB
from testkit.texts import generate_prose

FACT = "Worker bees live for six weeks in summer."
QUEEN = "A colony has one queen."
HONEY = "蜂蜜的含水量通常低于百分之二十。"
NOTES = (
    f"# Bees\n\n{QUEEN} {FACT}\n\n## Honey\n\n{HONEY}\n\n# Rent\n\nThe rent is 900 euros.\n\n"
    f"# Almanac\n\n{generate_prose(1, 12, words=120).replace('#', '')}"
)
CARD = f"Q: How long do worker bees live?\nA: {FACT} [1]\n"


@pytest.fixture(scope="module")
def member(server):
    member = server.create_member()
    member.file_id = member.add_file("notes.md", NOTES)
    outline = member.http.get(f"{KB}/files/{member.file_id}/outline").json()
    member.section_ids = {section["title"]: section["id"] for section in outline["sections"]}
    return member


@pytest.fixture
def chat():
    with ScriptedChatServer() as chat:
        yield chat


def call_service(server, chat, method_name, request, **settings):
    async def call_method():
        service_settings = Settings(chat_url=chat.url, chat_model="test-model", **settings)
        servicer = StudyAidServicer(service_settings, Backends.from_peers(server.create_peers()))
        async with contextlib.aclosing(servicer):
            return await getattr(servicer, method_name)(request, None)

    return asyncio.run(call_method())


@pytest.fixture
def draft_cards(server, member, chat):
    def draft_cards(title, *steps, offset=0, **settings):
        chat.responses = [list(steps)]
        file = FileRef(collection_id=member.id, file_id=member.file_id)
        request = DraftCardsRequest(file=file, section=member.section_ids[title], offset=offset)
        return call_service(server, chat, "DraftCards", request, **settings)

    return draft_cards


def get_prompt(chat):
    return chat.requests[-1]["messages"][-1]["content"]


def test_only_drafts_that_their_section_supports_are_returned(draft_cards, chat):
    drafts = draft_cards(
        "Bees",
        "<think>Q: Is this reasoning?\nA: A colony has one queen.</think>Here are the cards.\n",
        f"1. **Q:** How long do worker bees live?\n   **A:** {FACT} [1]\n\n",
        "Q: How many queens does a colony have?\nA: A colony has 3 queens [1].\n",
        "Q: How long does a wasp hibernate?\nA: Six weeks [1].\n",
        "Q: What is the rent?\nA: The rent is 900 euros a month [1].\n",
        f"问：蜂蜜的含水量是多少？\n答：{HONEY}[2]",
        STOP,
    )
    assert [(draft.question, draft.answer, draft.citation.quote) for draft in drafts.items] == [
        ("How long do worker bees live?", FACT, FACT),
        ("蜂蜜的含水量是多少？", HONEY, HONEY),
    ]
    assert (drafts.rejected_count, drafts.HasField("next_offset")) == (3, False)
    assert "900 euros" not in get_prompt(chat)


def test_truncated_answer_is_dropped(draft_cards):
    steps = [CARD, "Q: How many queens?\nA: A colony has one queen", encode_chunk("length")]
    assert [draft.answer for draft in draft_cards("Bees", *steps).items] == [FACT]


def test_long_section_is_drafted_in_parts_without_repeating_a_passage(draft_cards, chat):
    first = draft_cards("Almanac", CARD, STOP, chat_context_tokens=1500)
    first_passage = get_prompt(chat).split("\n\n")[1]
    assert first.next_offset > 0
    draft_cards("Almanac", CARD, STOP, offset=first.next_offset, chat_context_tokens=1500)
    assert first_passage[-200:] not in get_prompt(chat)


def test_completion_without_cards_is_an_error(draft_cards):
    with pytest.raises(PkbError, match="no usable reply"):
        draft_cards("Bees", "I cannot help with that.", STOP)


@pytest.mark.parametrize(
    "response", [Status(500, {}), [STOP], ["河岸并不", encode_chunk("length")]]
)
def test_failed_or_truncated_explanation_is_an_error(server, chat, response):
    chat.responses = [response]
    request = ExplainSentenceRequest(sentence="We sat on the bank.", language="zh")
    with pytest.raises(PkbError, match="no usable reply"):
        call_service(server, chat, "ExplainSentence", request)


def test_routes_name_the_missing_chat_model(member):
    for path, body in [
        ("card-drafts", {"fileId": member.file_id}),
        ("explanations", {"sentence": "Hi."}),
    ]:
        response = member.http.post(f"/api/v1/{path}", json=body)
        assert (response.status_code, response.json()["errorCode"]) == (409, "chat_model_not_set")
