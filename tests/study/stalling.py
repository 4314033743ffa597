from pkb.common.jobs.runner import STALL_TIMEOUT_SECONDS


def mark_job_stalled(server, job_id, attempts):
    """Reset a finished paste job to `running`, with a heartbeat older than the stall timeout."""
    resource_id = "SELECT resource_id FROM study_jobs WHERE id = ?"
    for table in ("study_pages", "study_word_counts"):
        server.execute_sql(f"DELETE FROM {table} WHERE chapter_id IN ({resource_id})", job_id)
    change = "status = 'running', attempts = ?, updated_at = updated_at - ?"
    server.execute_sql(
        f"UPDATE study_jobs SET {change} WHERE id = ?", attempts, STALL_TIMEOUT_SECONDS, job_id
    )
