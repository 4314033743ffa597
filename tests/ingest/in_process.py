"""Calls to an ingest container that runs in the test's process."""

from pkb.common.ids import generate_id
from pkb.ingest.v1.ingest_pb2 import UploadPart
from pkb_ingest.servicers.ingest import IngestServicer

COLLECTION_ID = generate_id()


def upload_file(container, filename, content):
    parts = [
        UploadPart(begin=UploadPart.Begin(collection_id=COLLECTION_ID, queue=True, replace=True)),
        UploadPart(filename=filename),
        UploadPart(data=content),
        UploadPart(commit=UploadPart.Commit()),
    ]
    state = IngestServicer(container).Upload(iter(parts), None)
    return next(file for file in state.files if file.id == state.accepted[0].id)
