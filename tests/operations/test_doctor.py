from pkb.common import filesystem
from tests.support.commands import run_cli


def list_faults(result):
    return [line[9:] for line in result.text.splitlines() if line.startswith("FAULT")]


def test_a_running_store_has_no_fault(server):
    assert f"at {server.url}." in run_cli(server.env, "doctor").text


def test_doctor_reports_every_fault_with_its_remedy_and_changes_nothing(new_server, monkeypatch):
    server = new_server(embedding_model="nobody/absent", min_free_bytes=1 << 60)
    (server.root / "files" / "ada").mkdir(parents=True)
    (server.root / "files" / "ada" / "original").touch()
    server.root.chmod(0o755)
    before = sorted(server.home.rglob("*"))
    monkeypatch.setattr(filesystem, "get_mount_info", lambda path: ("nfs", ["rw", "nolock"]))
    job = {"SLURM_JOB_ID": "1", "SLURM_TMPDIR": str(server.home), "HF_HUB_OFFLINE": "1"}

    report = "\n".join(list_faults(run_cli(server.env | job, "doctor", status=1)))

    for cause in (
        "Free up disk space",
        "is temporary storage",
        "keeps file locks to one host",
        f"chmod -R go= {server.root}",
        "has originals, but the database is empty",
        "pkb fetch",
    ):
        assert cause in report
    assert sorted(server.home.rglob("*")) == before
