"""Links that open a file in the web app's viewer."""


def format_viewer_url(base_url: str, file_id: str, chunk_id: str = "") -> str:
    """`base_url` has no trailing slash. Ids are URL-safe."""
    return f"{base_url}/app/#/library/{file_id}" + (f"?chunk={chunk_id}" if chunk_id else "")
