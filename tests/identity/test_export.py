"""A member's archive of their files and study data."""

import io
import json
import zipfile

import httpx

from pkb.common.ids import generate_id
from pkb_gateway.http.zip_stream import ZipStream
from testkit.polling import wait_until


def test_archive_has_the_owned_files_and_study_data_and_nothing_of_others(server, ada, bo):
    ada.upload_file("讲义.md", "# 熵", "第一周/讲义.md")
    damaged_id = ada.upload_file("lost.txt", "lost")
    bo.upload_file("diary.txt", "Bo's secret")
    bo.http.post("/api/v1/terms", json={"text": "secret"}).raise_for_status()
    course = ada.http.post("/api/collections", json={"name": "../Physics"}).json()
    ada.http.post(
        f"/api/collections/{course['id']}/knowledge-base/files",
        files={"files": ("slides.txt", b"Heat flows.")},
    ).raise_for_status()
    book = {"requestId": generate_id(), "title": "Bees", "text": "Bees dance."}
    ada.http.post("/api/v1/books", json=book).raise_for_status()
    ada.http.post("/api/v1/terms", json={"text": "dance", "meaning": "跳舞"}).raise_for_status()
    ada.wait_until_idle()
    [original] = server.root.glob(f"files/**/{damaged_id}*")
    original.write_bytes(b"")

    url = server.url + ada.http.post("/api/v1/me/export/ticket").json()["data"]["url"]
    archive = zipfile.ZipFile(io.BytesIO(httpx.get(url, trust_env=False, timeout=60).content))
    ada.delete_file(damaged_id)
    contents = {name: archive.read(name).decode() for name in archive.namelist()}
    assert {name: text for name, text in contents.items() if not name.startswith("study/")} == {
        "files/第一周/讲义.md": "# 熵",
        "collections/.._Physics/slides.txt": "Heat flows.",
        "missing-files.txt": "files/lost.txt\n",
    }
    assert [text for name, text in contents.items() if "/books/Bees/" in name] == ["Bees dance."]
    assert json.loads(contents["study/terms.jsonl"])["meaning"] == "跳舞"
    assert "跳舞" in contents["study/vocabulary.csv"]
    assert {"study/cards.csv", "study/cards.jsonl", "study/answers.jsonl"} <= contents.keys()
    assert "secret" not in str(contents)

    token = ada.http.post("/api/v1/tokens", json={"name": "agent"}).json()["data"]["token"]
    response = ada.http.post(
        "/api/v1/me/export/ticket", headers={"Authorization": f"Bearer {token}"}
    )
    assert response.json()["errorCode"] == "session_required"
    ada.http.post("/api/v1/logout").raise_for_status()
    assert httpx.get(url, trust_env=False, timeout=60).status_code == 401
    wait_until(lambda: not original.exists())


def test_archive_paths_are_distinct_and_stay_inside_on_any_file_system():
    archive, data = ZipStream(), b""
    for path in (["a"], ["a", "b.txt"], ["A", "B.txt"], ["..", "c:\\d"], ["con.txt"], [""]):
        archive.start_entry(path)
        data += archive.write_data(b"x")
    names = zipfile.ZipFile(io.BytesIO(data + archive.finish_archive())).namelist()
    assert names == ["a", "a (2)/b.txt", "A (2)/B (2).txt", "_/c__d", "_con.txt", "_ (2)"]
