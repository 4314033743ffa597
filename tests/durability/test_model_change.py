import subprocess
import sys

from testkit.polling import wait_until
from testkit.texts import create_note

# Runs in a subprocess, so that the test process does not import torch.
SAVE_MODEL_SCRIPT = """
import sys
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import StaticEmbedding
from tokenizers import Tokenizer, models, pre_tokenizers

tokenizer = Tokenizer(models.WordLevel({"?": 0, "walnut": 1, "hazel": 2}, "?"))
tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
SentenceTransformer(modules=[StaticEmbedding(tokenizer, embedding_dim=16)]).save(sys.argv[1])
"""


def test_keyword_search_works_while_new_model_embeds_stored_chunks(new_server, tmp_path):
    save_process = subprocess.Popen([sys.executable, "-c", SAVE_MODEL_SCRIPT, tmp_path / "model"])
    server = new_server().start()
    ada = server.create_member()
    walnut_id, hazel_id = (
        ada.add_file("walnut.md", create_note("walnut")),
        ada.add_file("hazel.md", create_note("hazel")),
    )
    assert server.stop() == 0
    (old_vectors_path,) = (server.root / "artifacts" / ada.id / walnut_id).glob("*.vectors")
    (server.root / "files" / ada.id / hazel_id).unlink()  # The original must not be parsed again.
    # The trigger postpones the re-embedding jobs, so that the state before them can be asserted.
    server.execute_sql(
        "CREATE TRIGGER hold AFTER INSERT ON ingest_jobs BEGIN "
        "UPDATE ingest_jobs SET not_before = 1e12; END"
    )

    assert save_process.wait() == 0
    server.settings |= {
        "embedding_model": tmp_path / "model",
        "embedding_runtime": "sentence-transformers",
    }
    server.start()
    pending_response = ada.search("hazel")
    assert (pending_response["degraded"], pending_response["rankings"]["dense"]) == (
        ["vectors_pending"],
        [],
    )
    assert pending_response["results"][0]["file_id"] == hazel_id
    assert [file["status"] for file in ada.get_state()["files"]] == ["ready"] * 2

    server.execute_sql("DROP TRIGGER hold")
    server.execute_sql("UPDATE ingest_jobs SET not_before = 0")
    final_response = wait_until(
        lambda: not (response := ada.search("hazel"))["degraded"] and response
    )
    assert (
        final_response["results"][0]["file_id"] == hazel_id
        and len(final_response["rankings"]["dense"]) == 2
    )
    server.run_command("gc")
    assert not old_vectors_path.exists()
