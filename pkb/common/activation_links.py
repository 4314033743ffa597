"""The web app's URL at which a member activates an account."""


def format_activation_link(server_url: str, token: str) -> str:
    """Return "" for an empty `token`. It is in the fragment, which no proxy logs."""
    return token and f"{server_url}/app/#/activate?token={token}"
