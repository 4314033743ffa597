"""The environment of processes that open uploaded files. It is an allowlist, so has no secret."""

import os
from collections.abc import Iterable
from fnmatch import fnmatchcase

_RUNTIME_PATTERNS = (
    *("PATH", "HOME", "USER", "LOGNAME", "TZ", "LANG", "LANGUAGE", "LC_*", "XDG_*_HOME"),
    *("XDG_*_DIRS", "FONTCONFIG_*", "LD_LIBRARY_PATH", "DYLD_*_PATH", "*_NUM_THREADS"),
    *("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "PYTHONNOUSERSITE", "PYTHONUTF8"),
    *("PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX", "DO_NOT_TRACK"),
)
# A proxy URL can contain a password, so only a process that calls a remote service gets these.
HTTP_CLIENT_PATTERNS = (
    *("http_proxy", "https_proxy", "all_proxy", "no_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"),
)


def build_environment(
    temp_directory: os.PathLike[str], extra_patterns: Iterable[str] = ()
) -> dict[str, str]:
    """Return the allowed variables and those matching `extra_patterns`, with TMPDIR replaced."""
    patterns = (*_RUNTIME_PATTERNS, *extra_patterns)
    allowed = {
        name: value
        for name, value in os.environ.items()
        if any(fnmatchcase(name, pattern) for pattern in patterns)
    }
    return allowed | {"TMPDIR": os.fspath(temp_directory)}
