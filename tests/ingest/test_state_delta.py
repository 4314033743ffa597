"""The gateway's state, assembled from cached and changed files, equals one that is read whole."""

import asyncio
import random
from types import SimpleNamespace

import orjson

from pkb.ingest.v1 import ingest_pb2 as pb
from pkb.messages import create_message
from pkb_gateway.schemas.state import serialize_state
from pkb_gateway.state_cache import fetch_state
from pkb_ingest.catalog import files, index_entries, journal
from pkb_ingest.servicers.ingest import IngestServicer
from tests.ingest.in_process import COLLECTION_ID, upload_file


def poll_state(container):
    """Check one poll's JSON, and return the ids of the files that ingest sent for it."""
    servicer, sent_ids = IngestServicer(container), []

    async def get_state(request):
        state = servicer.GetState(request, None)
        sent_ids.extend(file.id for file in state.files)
        return state

    actual = asyncio.run(fetch_state(SimpleNamespace(GetState=get_state), COLLECTION_ID))
    expected = servicer.GetState(pb.StateRequest(collection_id=COLLECTION_ID), None)
    assert actual.to_json() == orjson.dumps(serialize_state(expected))
    assert len(actual.files) == expected.file_count
    return sent_ids


def test_a_poll_transfers_only_the_changed_file(container):
    file_ids = [upload_file(container, f"{n}.txt", b"note %d" % n).id for n in range(3)]
    assert poll_state(container) == file_ids[::-1]
    file = pb.FileRef(collection_id=COLLECTION_ID, file_id=file_ids[1])
    IngestServicer(container).MoveFile(pb.MoveFileRequest(file=file, path="moved.txt"), None)
    assert poll_state(container) == [file.file_id]


def test_the_state_is_complete_after_any_sequence_of_changes(container):
    rng, message = random.Random(1), create_message("file_not_found", t"There is no such file.")

    def index_file(db, file):
        files.delete_jobs(db, file)
        chunk_set = index_entries.ChunkSet(
            "0" * 16, "", rng.randrange(9), [message] * rng.randrange(2)
        )
        index_entries.add_chunk_set(db, file, chunk_set, files.BUILD)
        if rng.randrange(3):
            entry = journal.list_entries_after(db, 0)[-1]
            index_entries.mark_written(db, entry, is_embedded=True)

    changes = [
        index_file,
        files.mark_deleted,
        lambda db, file: files.mark_failed(db, file, message),
        lambda db, file: files.enqueue(db, [file], files.BUILD),
        lambda db, file: files.update(db, file, path=f"{rng.random()}.txt"),
    ]
    poll_state(container)
    for step in range(80):
        if step % 4 == 0:
            upload_file(container, f"{step}.txt", b"note %d" % step)
        with container.catalog.write() as db:
            if live_files := files.list_live_files(db, COLLECTION_ID):
                rng.choice(changes)(db, rng.choice(sorted(live_files, key=lambda it: it.sequence)))
        poll_state(container)
