"""A test client for one shared collection, which acts as its owner."""


class Course:
    def __init__(self, owner, name="Course"):
        self.owner, self.name = owner, name
        response = owner.http.post("/api/collections", json={"name": name})
        assert response.status_code == 201, response.text
        self.id = response.json()["id"]
        self.url = f"/api/collections/{self.id}"
        self.files = owner.use_collection(self.id)

    def create_invitation(self, role="reader"):
        response = self.owner.http.post(f"{self.url}/invitations", json={"role": role})
        assert response.status_code == 201, response.text
        return response.json()

    def add_member(self, member, role="reader"):
        """Return `member` with the knowledge-base routes of this collection."""
        response = join_collection(member, self.create_invitation(role)["code"])
        assert response.status_code == 200, response.text
        return member.use_collection(self.id)

    def remove_member(self, member):
        assert self.owner.http.delete(f"{self.url}/members/{member.id}").status_code == 204

    def set_role(self, member, role):
        return self.owner.http.patch(f"{self.url}/members/{member.id}", json={"role": role})

    def get_roles(self):
        members = self.owner.http.get(f"{self.url}/members").raise_for_status().json()["items"]
        return {member["user_id"]: member["role"] for member in members}


def join_collection(member, code):
    return member.http.post("/api/collections/join", json={"code": code})
