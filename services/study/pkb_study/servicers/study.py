from dataclasses import dataclass

from google.protobuf.empty_pb2 import Empty
from grpc import ServicerContext

from pkb.common.database.engine import Database
from pkb.common.jobs.runner import JobRunner
from pkb.study.v1.study_pb2 import (
    DeleteReferencesRequest,
    Owner,
    RevokeAccessRequest,
    UpdateDocumentsRequest,
)
from pkb.study.v1.study_pb2_grpc import StudyServiceServicer
from pkb_study import erasure
from pkb_study.sources.file_references import FileReferences
from pkb_study.tables import word_lists
from pkb_study.vocabulary.trash import Trash


@dataclass
class StudyServicer(StudyServiceServicer):
    database: Database
    file_references: FileReferences
    trash: Trash
    runner: JobRunner

    def PurgeUser(self, request: Owner, context: ServicerContext) -> Empty:
        erasure.purge_owner(self.database, request.owner_id)
        self.trash.purge_owner(request.owner_id)
        return Empty()

    def DeleteReferences(self, request: DeleteReferencesRequest, context: ServicerContext) -> Empty:
        self.file_references.delete_references(request)
        return Empty()

    def RevokeAccess(self, request: RevokeAccessRequest, context: ServicerContext) -> Empty:
        owner_id = request.owner_id if request.HasField("owner_id") else None
        self.file_references.delete_collection_references(request.collection_id, owner_id)
        with erasure.begin_secure_delete(self.database) as db:
            if owner_id is None:
                db.execute(word_lists.delete().filter_by(collection_id=request.collection_id))
        return Empty()

    def UpdateDocuments(self, request: UpdateDocumentsRequest, context: ServicerContext) -> Empty:
        self.file_references.update_documents(dict(request.current_file_ids))
        self.runner.wake()
        return Empty()
