import json

from pkb.cli.answers import print_answer
from pkb.client import Client
from testkit.member import KB

FACT = "Worker bees live for six weeks in summer."
QUESTION = "How long do worker bees live?"


def test_client_and_command_answer_a_question(server, ada):
    ada.add_file("bees.txt", f"A colony has one queen.\n{FACT}\n")
    with Client(server.url, ada.token) as client:
        answer = client.answer_question(QUESTION)
    assert [sentence["text"] for sentence in answer["sentences"]] == [FACT]
    env = {"PERSONAL_KB_URL": server.url, "PERSONAL_KB_TOKEN": ada.token}
    assert json.loads(server.run_command("ask", QUESTION, "--json", env=env).stdout) == answer
    output = server.run_command("ask", QUESTION, env=env).stdout
    assert output == f"{FACT} [1]\n\n[1] bees.txt, line 2\n"
    assert ada.http.get(f"{KB}/answer").json() == {"mode": "quoted", "chat_server": None}


def test_unsupported_sentence_is_marked_in_the_terminal(capsys):
    sentence = {"text": "Bees sing.\x1b[2J", "is_supported": False, "citations": []}
    print_answer({"status": "answered", "sentences": [sentence], "degraded": ["answer_truncated"]})
    assert capsys.readouterr().out.splitlines() == [
        "Bees sing.\ufffd[2J [not supported]",
        "The chat model's answer was cut off.",
    ]
