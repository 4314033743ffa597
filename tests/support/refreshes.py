"""Controls when a server's background refreshes run."""


def postpone_refreshes(server):
    server.execute_sql(
        "CREATE TRIGGER postpone AFTER INSERT ON ingest_jobs WHEN NEW.kind = 'refresh' "
        "BEGIN UPDATE ingest_jobs SET not_before = 1e18 WHERE id = NEW.id; END"
    )


def resume_refreshes(server):
    server.execute_sql("DROP TRIGGER IF EXISTS postpone")
    server.execute_sql("UPDATE ingest_jobs SET not_before = 0 WHERE kind = 'refresh'")
