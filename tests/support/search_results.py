def search_with_relative_urls(member, query):
    """Return results that compare equal between servers: each `url` loses its server's address."""
    base_url = str(member.http.base_url).rstrip("/")
    results = member.search(query)["results"]
    assert all(result["url"].startswith(f"{base_url}/") for result in results)
    return [result | {"url": result["url"].removeprefix(base_url)} for result in results]
