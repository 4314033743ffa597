"""Random sequences of uploads, deletes, rebuilds, snapshots, crashes and corruption."""

import pytest
from google.protobuf.empty_pb2 import Empty
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from testkit.polling import wait_until
from tests.durability.reference_model import ReferenceModel, verify_all

users, choices = st.integers(0, 1), st.integers(0, 50)


class CollectionMachine(RuleBasedStateMachine):
    def __init__(self, server):
        super().__init__()
        self.server = server
        self.models = [ReferenceModel(server, server.create_member()) for _ in range(2)]
        self.remaining_crashes = 2
        for model in self.models:
            model.upload()

    @rule(user_index=users, paragraphs=st.sampled_from([0, 3, 12]))
    def upload(self, user_index, paragraphs):
        assert self.models[user_index].upload(paragraphs)

    @rule(user_index=users, choice=choices)
    def delete(self, user_index, choice):
        model = self.models[user_index]
        if files := list(model.live_files):
            file = files[choice % len(files)]
            model.delete(file)
            assert model.member.get_file(file) is None
            assert file not in str(model.member.search(model.deleted_files[file][0]))

    @rule(user_index=users)
    def rebuild(self, user_index):
        self.models[user_index].rebuild()

    @rule()
    def take_snapshot(self):
        self.server.operations.TakeSnapshot(Empty())

    @precondition(lambda self: self.remaining_crashes)
    @rule(kind=st.sampled_from(["index", "ingest", "node"]))
    def crash(self, kind):
        self.remaining_crashes -= 1
        if kind == "node":
            self.server.kill()
            self.server.clear_temp_root()
            self.server.start()
        else:
            recovery_count = len(self.server.read_log_events("index opened"))
            self.server.kill_service(kind)
            wait_until(lambda: len(self.server.read_log_events("index opened")) > recovery_count)
            self.server.wait_until_ready()

    @rule(user_index=users, kind=st.sampled_from(["chunks", "vectors", "tar"]), choice=choices)
    def corrupt_file(self, user_index, kind, choice):
        directory_pattern = (
            f"artifacts/{self.models[user_index].member.id}/*" if kind != "tar" else "qdrant-*"
        )
        if paths := sorted(self.server.root.glob(f"{directory_pattern}/*.{kind}")):
            try:
                with paths[choice % len(paths)].open("r+b") as file:
                    file.truncate(choice)
            except FileNotFoundError:  # It has just been erased.
                pass

    @rule(user_index=users)
    def verify_user(self, user_index):
        self.models[user_index].verify()

    def teardown(self):
        """A rebuild repairs the corruption that no search has detected."""
        for model in self.models:
            model.verify()
            model.rebuild()
        verify_all(self.server, self.models)


@pytest.mark.timeout(900)
def test_server_matches_the_reference_model_for_each_user(server):
    hypothesis_settings = settings(
        max_examples=4,
        stateful_step_count=20,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: CollectionMachine(server), settings=hypothesis_settings)
