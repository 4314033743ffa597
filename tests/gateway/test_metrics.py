import os
import signal

import httpx


def test_metrics_report_identity_as_down_only_to_an_admin_that_scraped_before(new_server):
    server = new_server().start()
    admin, learner = server.admin, server.create_member()
    revoked_token = server.run_command("token", "create", "admin").stdout.strip()

    def scrape(token):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx.get(f"{server.url}/metrics", headers=headers, timeout=60, trust_env=False)

    assert 'pkb_up{service="identity"} 1' in scrape(admin.token).text
    assert scrape(revoked_token).status_code == 200
    server.run_command("token", "revoke", revoked_token)
    assert (scrape(revoked_token).status_code, scrape(learner.token).status_code) == (401, 403)

    # The supervisor is suspended so that it cannot restart identity.
    server.process.send_signal(signal.SIGSTOP)
    os.kill(server.read_run_file()["pids"]["identity"], signal.SIGKILL)
    samples = [line for line in scrape(admin.token).text.splitlines() if not line.startswith("#")]
    assert sorted(samples) == [
        'pkb_up{service="answer"} 1',
        'pkb_up{service="identity"} 0',
        *(f'pkb_up{{service="{name}"}} 1' for name in ("index", "ingest", "retrieval", "study")),
    ]
    tokens = ("", "invalid", learner.token, revoked_token)
    assert [scrape(token).status_code for token in tokens] == [401, 503, 503, 503]
