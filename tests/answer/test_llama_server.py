"""The protocol against a real server. The model is too small to show anything about quality."""

import shutil

import pytest

from testkit.answer_service import LocalAnswerService
from testkit.llama_server import run_llama_server

FACT = "Worker bees live for six weeks in summer."


@pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama.cpp's llama-server")
def test_llama_server_streams_an_answer_and_rejects_a_wrong_key(server, ada):
    ada.add_file("bees.txt", FACT)
    with run_llama_server("--ctx-size", "1024", "--n-predict", "48", "--api-key", "secret") as url:
        service = LocalAnswerService(server, ada, chat_url=url, chat_api_key="secret")
        events = service.list_events("How long do worker bees live?")
        service.settings["chat_api_key"] = "wrong"
        fallback = service.answer_question("How long do worker bees live?")
    answer = events[-1].done
    assert (answer.status, answer.mode) == ("answered", "generated")
    assert sum(bool(event.delta) for event in events) > 3
    assert {c.quote for sentence in answer.sentences for c in sentence.citations} == {FACT}
    assert (fallback.mode, fallback.degraded) == ("quoted", ["chat_model_unavailable"])
