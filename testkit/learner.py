"""A test client for the study routes under `/api/v1`."""

from pkb.common.ids import generate_id
from testkit.polling import wait_until


class Learner:
    def __init__(self, member):
        self.member = member

    def send_request(self, method, path, body=None, **options):
        return self.member.http.request(method, f"/api/v1{path}", json=body, **options)

    def request_data(self, method, path, body=None, **options):
        response = self.send_request(method, path, body, **options)
        assert response.is_success, response.text
        return response.json()["data"]

    def get(self, path, **params):
        return self.request_data("GET", path, params=params)

    def import_text(self, text, title="A story", book=None):
        """Add `text` to `book` or to a new book, wait for its job, and return the new ids."""
        path = f"/books/{book}/chapters" if book else "/books"
        accepted = self.request_data(
            "POST", path, {"requestId": generate_id(), "title": title, "text": text}
        )
        assert self.wait_for_job(accepted["jobId"])["status"] == "ready"
        return accepted

    def create_chapter(self, text):
        return self.import_text(text)["chapterId"]

    def create_book_from_file(self, file_id):
        """Return the book after its job has succeeded or failed."""
        accepted = self.request_data("POST", "/file-books", {"fileId": file_id})
        self.wait_for_job(accepted["jobId"])
        return self.get(f"/books/{accepted['bookId']}")

    def wait_for_job(self, job_id):
        final_statuses = ("ready", "failed")
        return wait_until(
            lambda: (job := self.get(f"/jobs/{job_id}"))["status"] in final_statuses and job
        )

    def save_term(self, text, **fields):
        return self.request_data("POST", "/terms", {"text": text, **fields})

    def get_terms(self, **params):
        return {term["family"]: term for term in self.get("/terms", **params)["items"]}

    def submit_review(self, term, grade):
        body = {"requestId": generate_id(), "termId": term["id"], "grade": grade}
        return self.request_data("POST", "/reviews", body)["card"]

    def create_card(self, file_id, text, kind="highlight", source=None, **fields):
        source = {"fileId": file_id, "quote": text} | (source or {})
        body = {"requestId": generate_id(), "kind": kind, "text": text, "source": source}
        return self.request_data("POST", "/cards", body | fields)

    def import_words(self, content, **params):
        return self.request_data("POST", "/vocabulary/import", content=content, params=params)


def format_sentence(term):
    """Return the example sentence of `term`, with the term in brackets."""
    return term["sentence"] and "{before}[{term}]{after}".format(**term["sentence"])
