"""File parsers. `registry` declares each format and the module that parses it.

A parser module defines `parse(source, resume) -> Iterator[Slice]` and runs in a child process.
`resume` is empty, or the `resume` token of a slice from an earlier run. `parse` raises `PkbError`
with UNREADABLE or TOO_LARGE for a file that it cannot parse, and with UNAVAILABLE if a remote
service is down.
"""
