from pkb.operations import table_dump
from testkit.texts import create_note
from tests.support.commands import run_cli


def test_slow_backup_blocks_no_request_with_the_rollback_journal(new_server, tmp_path, monkeypatch):
    server = new_server(sqlite_journal="rollback").start()
    ada = server.create_member("ada")
    ada.add_file("amber.md", create_note("amber"))
    dump_table, late_ids = table_dump.dump_table, []

    def upload_then_dump(db, table):
        if not late_ids:
            late_ids.append(ada.add_file("birch.md", create_note("birch")))
            assert ada.search_sources("birch")[0] == "birch.md"
            assert [path for path in server.temp_root.iterdir() if path.is_file()] == []
        return dump_table(db, table)

    monkeypatch.setattr(table_dump, "dump_table", upload_then_dump)
    assert run_cli(server.env, "backup", tmp_path / "backup").last_line.startswith(
        "Backed up 1 file "
    )
    assert len(late_ids) == 1
