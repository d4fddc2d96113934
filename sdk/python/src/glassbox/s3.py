"""A value store in S3, or in a server that speaks its protocol."""

from functools import cached_property
from typing import Any

from glassbox.canonical import Json
from glassbox.errors import ValueStoreError
from glassbox.store import encode

SCHEME = "s3://"


class S3Store:
    """One object for each value, named `<prefix>/<digest>.json`.

    `url` is `s3://bucket/prefix`. Without a `client`, boto3 makes one from the standard `AWS_*`
    variables when it is first needed, so a replay image can do without boto3.
    """

    def __init__(self, url: str, client: Any = None) -> None:
        self._bucket, _, prefix = url.removeprefix(SCHEME).partition("/")
        if not (url.startswith(SCHEME) and self._bucket):
            raise ValueError("a value store is a directory, or a URL such as s3://bucket/prefix")
        self._url, self._prefix, self._given = url, prefix.strip("/"), client

    def put(self, digest: str, value: Json) -> None:
        """Stores a value durably and all at once."""
        text, key = encode(value), f"{self._prefix}/{digest}.json".lstrip("/")
        try:
            self._client.put_object(
                Bucket=self._bucket, Key=key, Body=text, ContentType="application/json"
            )
        except ImportError:
            raise ValueStoreError("an S3 store needs boto3: install glassbox[s3]") from None
        except Exception as error:
            # The whole error may name the object, and so the digest.
            answer = getattr(error, "response", None) or {}
            cause = answer.get("Error", {}).get("Code") or type(error).__name__
            raise ValueStoreError(f"the value store {self._url} cannot be used: {cause}") from None

    @cached_property
    def _client(self) -> Any:
        if self._given is not None:
            return self._given
        import boto3

        # The default session must not be shared between threads.
        return boto3.Session().client("s3")
