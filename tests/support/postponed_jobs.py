import contextlib


@contextlib.contextmanager
def postpone_jobs(server, member):
    """Keep the ingest jobs that are added for `member` queued until the block exits."""
    server.execute_sql(
        "CREATE TRIGGER postpone_jobs AFTER INSERT ON ingest_jobs "
        f"WHEN NEW.owner_id = '{member.id}' "
        "BEGIN UPDATE ingest_jobs SET not_before = 1e12 WHERE id = NEW.id; END"
    )
    try:
        yield
    finally:
        server.execute_sql("DROP TRIGGER postpone_jobs")
        server.execute_sql("UPDATE ingest_jobs SET not_before = 0 WHERE owner_id = ?", member.id)
