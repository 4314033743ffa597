"""All settings, read from the environment or `.env` with the prefix PERSONAL_KB_."""

import hashlib
import os
import re
import tempfile
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

import platformdirs
from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
)
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from pkb.common.subprocesses import count_usable_cores
from pkb.errors import PkbError, Reason

ENV_PREFIX = "PERSONAL_KB_"
MIB = 1 << 20
GIB = 1 << 30

_HOST_NAME = re.compile(r"([\w.-]+)(?::\d+)?", re.ASCII)


def _validate_http_url(url: str) -> str:
    scheme, _, remainder = url.partition("://")
    if scheme not in ("http", "https") or not remainder.strip("/"):
        raise ValueError("it must start with http:// or https://")
    try:
        _ = urlsplit(url).port
    except ValueError:
        raise ValueError("its host or port is malformed") from None
    return url.rstrip("/")


def _validate_http_urls(text: str) -> str:
    return ",".join(_validate_http_url(url.strip()) for url in text.split(","))


def _normalize_host_names(text: str) -> str:
    """Return the comma-separated names in lower case, without spaces and ports."""
    matches = [_HOST_NAME.fullmatch(entry.strip()) for entry in text.split(",") if entry.strip()]
    if not all(matches):
        raise ValueError("it must be host names with commas, without a scheme, path or wildcard")
    return ",".join(match[1].lower() for match in matches if match)


# The claims and attributes that users can commonly edit at their provider.
_USER_CHOSEN_CLAIM = re.compile(
    r"((preferred_?user|given|family|middle|nick|display|first|last|sur)_?)?name"
    r"|cn|sn|profile|website|phone_number|mobile",
    re.IGNORECASE,
)


def _validate_claim(name: str) -> str:
    if _USER_CHOSEN_CLAIM.fullmatch(name):
        raise ValueError(f"users can choose their {name}; name one such as the student number")
    return name


def _validate_cas_attribute(name: str) -> str:
    if name.lower() in ("mail", "email"):
        raise ValueError("CAS does not say whether a mail address is verified")
    return _validate_claim(name)


HostNames = Annotated[str, AfterValidator(_normalize_host_names)]
HttpUrl = Annotated[str, AfterValidator(_validate_http_url)]
HttpUrls = Annotated[str, AfterValidator(_validate_http_urls)]
AbsolutePath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


def _get_default_temp_root() -> Path:
    return Path(os.environ.get("SLURM_TMPDIR") or tempfile.gettempdir())


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=ENV_PREFIX, env_file=".env", env_ignore_empty=True, extra="ignore", frozen=True
    )

    enabled: bool = True
    root: AbsolutePath = Field(default_factory=lambda: platformdirs.user_data_path("personal-kb"))
    temp_root: AbsolutePath = Field(default_factory=_get_default_temp_root)
    cache: AbsolutePath = Field(default_factory=lambda: platformdirs.user_cache_path("personal-kb"))
    public_url: HttpUrl | None = None
    mcp_allowed_hosts: HostNames | None = None
    trusted_proxies: str | None = None
    http_idle_timeout_seconds: PositiveFloat = 120
    grpc_port: int = Field(0, ge=0, le=65535)
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"

    max_file_bytes: PositiveInt = 200 * MIB
    max_batch_files: PositiveInt = 20
    max_batch_bytes: PositiveInt = GIB
    max_user_bytes: PositiveInt = 10 * GIB
    max_user_files: PositiveInt = 1000
    min_free_bytes: NonNegativeInt = 256 * MIB
    uploads_per_minute: PositiveInt = 120
    searches_per_minute: PositiveInt = 1200

    session_days: PositiveFloat = 14
    audit_days: PositiveFloat = 90

    oidc_issuer: HttpUrl | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr | None = None
    oidc_scopes: str = "profile email"
    oidc_username_claim: Annotated[str, AfterValidator(_validate_claim)] | None = None
    cas_url: HttpUrl | None = None
    cas_username_attribute: Annotated[str, AfterValidator(_validate_cas_attribute)] | None = None
    sso_create_accounts: bool = False

    embedding_model: str = "ibm-granite/granite-embedding-97m-multilingual-r2"
    embedding_runtime: Literal["auto", "openvino", "sentence-transformers"] = "auto"
    embedding_url: HttpUrl | None = None
    embedding_api_key: SecretStr | None = None
    embedding_query_prefix: str | None = None
    embedding_document_prefix: str | None = None
    reranker_model: str | None = None

    workers: PositiveInt = Field(default_factory=lambda: min(count_usable_cores(), 16) + 2)
    max_attempts: PositiveInt = 5
    retry_seconds: PositiveFloat = 1
    reader_timeout_seconds: PositiveFloat = 300
    reader_memory_bytes: PositiveInt = 4 * GIB
    max_pages: PositiveInt = 5000
    max_pixels: PositiveInt = 120_000_000
    max_unpacked_bytes: PositiveInt = GIB
    max_archive_members: PositiveInt = 20_000
    max_archive_ratio: PositiveInt = 200
    max_json_depth: PositiveInt = 100
    max_chunks_per_file: PositiveInt = 200_000

    chat_url: HttpUrl | None = None
    chat_model: str | None = None
    chat_api_key: SecretStr | None = None
    chat_context_tokens: int = Field(8000, ge=1000)
    chat_timeout_seconds: PositiveFloat = 60

    mineru_url: HttpUrl | None = None
    vision_enabled: bool = False
    vision_url: HttpUrl | None = None
    vision_model: str | None = None
    vision_api_key: SecretStr | None = None
    libreoffice_bin: str | None = None

    snapshot_seconds: PositiveFloat = Field(600, le=600)
    snapshots_kept: PositiveInt = 3
    erasure_seconds: NonNegativeFloat = Field(5, le=300)
    tombstone_hours: PositiveFloat = 24

    database_url: SecretStr | None = None
    sqlite_journal: Literal["auto", "wal", "rollback"] = "auto"
    qdrant_url: HttpUrls | None = None
    qdrant_api_key: SecretStr | None = None
    qdrant_collection: str = Field("personal_kb", pattern=r"^[A-Za-z0-9_-]{1,64}$")
    qdrant_shards: PositiveInt = 1
    qdrant_replicas: PositiveInt = 1

    # `pkb serve` sets `service_key` and `peers` for its child processes.
    service_key: SecretStr | None = Field(None, min_length=16)
    peers: dict[str, str] = {}
    # Set when a command runs ingest without the index. It disables ingest's background work.
    idle: bool = False
    tls_certificate: AbsolutePath | None = None
    tls_key: AbsolutePath | None = None
    tls_authority: AbsolutePath | None = None

    @property
    def temp_directory(self) -> Path:
        """This store's directory in `temp_root`. Each service has a subdirectory of it."""
        root_hash = hashlib.sha256(os.fsencode(self.root.resolve())).hexdigest()[:16]
        return self.temp_root / f"pkb-{os.getuid()}-{root_hash}"


def load_settings() -> Settings:
    try:
        settings = Settings()
    except SettingsError as error:
        raise PkbError(
            Reason.INVALID, "peers_setting_malformed", t"PERSONAL_KB_PEERS must be a JSON object."
        ) from error
    except ValidationError as error:
        descriptions = [
            f"{ENV_PREFIX}{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors()
        ]
        details = "; ".join(descriptions)
        raise PkbError(Reason.INVALID, "settings_invalid", t"Bad setting. {details}") from None
    if settings.vision_enabled and not (settings.vision_url and settings.vision_model):
        raise PkbError(
            Reason.INVALID,
            "vision_settings_missing",
            t"Bad setting. PERSONAL_KB_VISION_ENABLED needs PERSONAL_KB_VISION_URL and "
            t"PERSONAL_KB_VISION_MODEL.",
        )
    if bool(settings.oidc_issuer) != bool(settings.oidc_client_id):
        raise PkbError(
            Reason.INVALID,
            "oidc_settings_missing",
            t"Bad setting. Set both PERSONAL_KB_OIDC_ISSUER and PERSONAL_KB_OIDC_CLIENT_ID, or "
            t"neither.",
        )
    if bool(settings.chat_url) != bool(settings.chat_model):
        raise PkbError(
            Reason.INVALID,
            "chat_settings_missing",
            t"Bad setting. Set both PERSONAL_KB_CHAT_URL and PERSONAL_KB_CHAT_MODEL, or neither.",
        )
    return settings
