"""Job recovery. The first test kills the shared server's study service and awaits its restart."""

from testkit.polling import wait_until
from tests.study.stalling import mark_job_stalled


def test_job_completes_after_service_is_killed(server, learner):
    body = {"requestId": "long", "title": "Long", "text": "a b c d e f g h " * 250_000}
    created = learner.request_data("POST", "/books", body)
    wait_until(lambda: learner.get(f"/jobs/{created['jobId']}")["status"] == "processing")
    server.kill_service("study")
    server.wait_until_ready()
    assert learner.wait_for_job(created["jobId"])["status"] == "ready"
    (chapter,) = learner.get(f"/books/{created['bookId']}")["chapters"]
    assert chapter["wordCount"] == 2_000_000


def test_job_fails_after_5_stalls_and_retry_resets_attempts(server, learner):
    created = learner.import_text("Third time lucky.")
    job, chapter = f"/jobs/{created['jobId']}", f"/chapters/{created['chapterId']}"
    mark_job_stalled(server, created["jobId"], attempts=5)
    failed = learner.wait_for_job(created["jobId"])
    assert (failed["status"], failed["errorReason"]) == ("failed", "attempts_exhausted")
    assert "originalText" not in learner.get(chapter)
    assert learner.send_request("GET", f"{chapter}/tokens").status_code == 409

    retried = learner.request_data("POST", f"{job}/retry")
    assert (retried["status"], retried["attempts"]) == ("pending", 0)
    assert learner.wait_for_job(created["jobId"])["attempts"] == 1
    assert learner.get(chapter)["originalText"] == "Third time lucky."


def test_stalled_job_is_requeued_without_service_restart(server, learner):
    created = learner.import_text("Second wind.")
    mark_job_stalled(server, created["jobId"], attempts=1)
    job = learner.wait_for_job(created["jobId"])
    assert (job["status"], job["attempts"]) == ("ready", 2)
