"""The HTTP service."""

from typing import Literal

from pydantic import Field

from gatit.settings.section import Section


class ServeSettings(Section):
    model: str = "models:/gatit@champion"
    """The model to serve when the command names none."""
    host: str = "127.0.0.1"
    """The address to listen on. Any but loopback needs an API key in `GATIT_API_KEY`."""
    port: int = Field(8000, ge=1, le=65535)
    """The port to listen on."""
    tls_certificate: str | None = None
    """A PEM certificate chain. With `tls_key`, the service speaks HTTPS only."""
    tls_key: str | None = None
    """The certificate's PEM private key."""
    max_body_bytes: int = Field(4_000_000, ge=1000)
    """Largest request body; 413 beyond it."""
    max_records: int = Field(256, ge=1)
    """Most records in one request; 422 beyond it."""
    max_characters: int = Field(100_000, ge=1)
    """Most characters of text in one record; 422 beyond it."""
    replica_requests: int = Field(32, ge=1)
    """Requests that one replica works on at once."""
    queued_requests: int = Field(64, ge=1)
    """Requests that may wait for a replica; 429 beyond it."""
    timeout_seconds: float = Field(120, gt=0)
    """Longest time for a body to arrive, and then for its answer; 408 beyond it."""
    batch_tokens: int = Field(8192, ge=1)
    """Tokens, estimated from the text's length, that a replica scores in one batch."""
    precision: Literal["auto", "fp32", "bf16"] | None = None
    """The number format to predict in. By default the model's `training.precision`."""
    min_replicas: int = Field(1, ge=1)
    """Replicas that always run."""
    max_replicas: int = Field(2, ge=1)
    """Most replicas under load. A model swap briefly needs room for twice the running ones."""
    upscale_seconds: float = Field(30, ge=0)
    """How long replicas must be over half full before one is added."""
    downscale_seconds: float = Field(300, ge=0)
    """How long a replica must be spare before it is stopped."""
    replica_gpus: float = Field(0.25, ge=0, le=1)
    """The share of a GPU that a replica reserves, where the cluster has one."""
    replica_cpus: float = Field(0.25, ge=0.01)
    """The CPUs that a replica reserves. Whatever this is, it computes on all the cores that are free."""
    follow_seconds: float | None = Field(5, gt=0)
    """How often `gatit serve` looks whether the model's alias has moved; `null` keeps the first version."""
