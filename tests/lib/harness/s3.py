"""The estate's S3 server, and a `glassbox dev` that keeps its values there under keyed digests."""

import json
import os
import secrets

import boto3

from harness.dev import Dev


class Prefix:
    """A place of its own in the estate's bucket."""

    def __init__(self):
        self.bucket, self.name = os.environ["GLASSBOX_TEST_S3_BUCKET"], secrets.token_hex(4)
        self.settings = {
            "GLASSBOX_VALUE_STORE": f"s3://{self.bucket}/{self.name}",
            "AWS_ENDPOINT_URL": os.environ["GLASSBOX_TEST_S3_ENDPOINT"],
            "AWS_ACCESS_KEY_ID": os.environ["GLASSBOX_TEST_S3_KEY_ID"],
            "AWS_SECRET_ACCESS_KEY": os.environ["GLASSBOX_TEST_S3_SECRET"],
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ALLOW_HTTP": "true",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
        }
        given = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]
        session = boto3.Session(*(self.settings[name] for name in given), region_name="us-east-1")
        self._client = session.client("s3", endpoint_url=self.settings["AWS_ENDPOINT_URL"])

    def value(self, digest):
        found = self._client.get_object(Bucket=self.bucket, Key=f"{self.name}/{digest}.json")
        return json.load(found["Body"])


class DevOnS3(Dev):
    def __init__(self, directory, *flags):
        self.prefix = Prefix()
        self._settings = self.prefix.settings | {"GLASSBOX_VALUE_DIGEST_KEY": secrets.token_hex()}
        super().__init__(directory, *flags)

    def value_settings(self):
        return self._settings

    def output(self, receipt):
        return self.prefix.value(receipt["output"]["digest"]["value"])
