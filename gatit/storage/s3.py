"""pyarrow's S3 client, with the credentials, region and endpoint that boto3 finds."""

import os
from functools import cache, lru_cache
from typing import Any

import boto3
from botocore.exceptions import BotoCoreError, ClientError
from pyarrow.fs import S3FileSystem, resolve_s3_region

from gatit.errors import GatitError


def s3_filesystem(bucket: str) -> S3FileSystem:
    """Ask again for each operation: the result holds credentials that may expire."""
    try:
        credentials, options = _configuration(bucket)
        keys = credentials.get_frozen_credentials()
    except (BotoCoreError, ClientError, OSError, ValueError) as error:
        raise GatitError(f"Cannot reach s3://{bucket}: {error}") from None
    return _client(access_key=keys.access_key, secret_key=keys.secret_key, session_token=keys.token, **options)


@cache
def _configuration(bucket: str) -> tuple[Any, dict[str, str | None]]:
    session = boto3.Session()
    credentials = session.get_credentials()
    if credentials is None:
        raise GatitError(f"Cannot reach s3://{bucket}: found no AWS credentials.")
    client = session.client("s3").meta
    if client.endpoint_url.endswith(".amazonaws.com") and "vpce" not in client.endpoint_url:
        return credentials, {"region": resolve_s3_region(bucket)}
    return credentials, {"region": client.region_name, "endpoint_override": client.endpoint_url}


@lru_cache(maxsize=8)
def _client(**options: str | None) -> S3FileSystem:
    return S3FileSystem(**options, connect_timeout=10, request_timeout=60, tls_ca_file_path=os.getenv("AWS_CA_BUNDLE"))
