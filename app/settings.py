"""Every setting, read from WXAUDIT_* environment variables."""

from ipaddress import IPv4Network, IPv6Network
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from wxaudit.physics.core.errors import InputError

from .sources import parse_root

PREFIX = "WXAUDIT_"


class ServiceSettings(BaseSettings):
    """The service's settings. Each is read from `WXAUDIT_` and its name in upper case."""

    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    data_dir: Path = Field(Path("wxaudit-data"), validate_default=True)
    database_url: str | None = None
    broker_url: str | None = None
    storage_url: str | None = None
    source_roots: Annotated[list[str], NoDecode] = []
    public_url: str | None = None

    audit_slots: PositiveInt = 2
    inspection_slots: PositiveInt = 1
    map_slots: PositiveInt = 2
    dask_scheduler: str = Field(
        "auto", pattern=r"^(auto|synchronous|threads|processes|(tcp|tls)://.+)$"
    )
    dask_workers: PositiveInt | None = None
    audit_niceness: int = Field(10, ge=0, le=19)

    max_upload_bytes: PositiveInt = 100 * 10**9
    min_free_bytes: int = Field(256 * 10**6, ge=0)
    max_queued: PositiveInt = 1000
    audit_timeout_seconds: PositiveFloat = 6 * 3600
    inspection_timeout_seconds: PositiveFloat = 300
    map_timeout_seconds: PositiveFloat = 600
    map_idle_seconds: PositiveFloat = 600
    audit_memory_mb: PositiveInt | None = None
    checkpoint_seconds: PositiveFloat = 5
    max_attempts: PositiveInt = 5

    dataset_retention_days: PositiveFloat | None = None
    audit_retention_days: PositiveFloat | None = None

    webhook_private_networks: Annotated[list[IPv4Network | IPv6Network], NoDecode] = []
    webhook_retry_seconds: Annotated[list[PositiveFloat], NoDecode] = [
        5, 60, 300, 1800, 7200, 18000, 36000,
    ]  # fmt: skip

    lease_seconds: PositiveFloat = 20
    tick_seconds: PositiveFloat = 3
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @field_validator(
        "source_roots", "webhook_private_networks", "webhook_retry_seconds", mode="before"
    )
    @classmethod
    def _split_at_commas(cls, given: Any) -> Any:
        if isinstance(given, str):
            return [item.strip() for item in given.split(",") if item.strip()]
        return given

    @field_validator("data_dir")
    @classmethod
    def _make_absolute(cls, folder: Path) -> Path:
        return folder.expanduser().resolve()

    @field_validator("storage_url")
    @classmethod
    def _folder_or_s3(cls, url: str | None) -> str | None:
        if url and "://" in url and not url.startswith("s3://"):
            raise ValueError("give a folder or s3://BUCKET/PREFIX")
        return url

    @field_validator("public_url")
    @classmethod
    def _web_address(cls, url: str | None) -> str | None:
        if url and not url.startswith(("http://", "https://")):
            raise ValueError("give the dashboard's address, as in https://wxaudit.example.org")
        return url

    @field_validator("source_roots")
    @classmethod
    def _teams_are_named(cls, roots: list[str]) -> list[str]:
        for root in roots:
            parse_root(root)
        return roots

    @property
    def storage(self) -> str:
        """The folder or S3 address that holds uploaded files and audit outputs."""
        return self.storage_url or str(self.data_dir / "files")

    @property
    def spool_dir(self) -> Path:
        """The folder of uploads that are still arriving."""
        return self.data_dir / "incoming"

    @property
    def checkpoint_dir(self) -> Path:
        """The folder of the partial sums of unfinished audits."""
        return self.data_dir / "checkpoints"

    @property
    def scratch_dir(self) -> Path:
        """The folder in which each attempt at a job has its working folder."""
        return self.data_dir / "scratch"


def load_settings(**overrides: Any) -> ServiceSettings:
    """Settings from the environment, under those command-line values that were given."""
    try:
        return ServiceSettings(
            **{name: value for name, value in overrides.items() if value is not None}
        )
    except ValidationError as error:
        faults = (f"{PREFIX}{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors())
        raise InputError("; ".join(faults)) from None
