"""Wrong values are refused, with a message that names them."""

import pytest
import yaml
from rendering import CHART, MODES, PRODUCTION, TRIAL, helm_template, refusal

# These take whatever Kubernetes does, so the chart cannot know their keys.
FREE_FORM = {"podSecurityContext", "requests", "limits"}


def sections(values, prefix=""):
    yield prefix
    for key, value in values.items():
        if isinstance(value, dict) and value and key not in FREE_FORM:
            yield from sections(value, f"{prefix}{key}.")


@pytest.mark.parametrize(
    "section", list(sections(yaml.safe_load((CHART / "values.yaml").read_text())))
)
def test_a_mistyped_key_is_refused_at_every_depth(section):
    assert "'mistyped' not allowed" in refusal(*TRIAL, f"--set={section}mistyped=1")


def test_every_missing_setting_is_reported_at_once():
    message = refusal()
    for setting in (
        "postgres.dsnSecret.name",
        "datahub.url",
        "kafka.bootstrapServers",
        "signing.keySecret.name",
        "receiver.tokenSecret.name",
        "trust.signers.policy",
        "trust.approvers.policy",
        "trial.enabled=true",
    ):
        assert setting in message


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("image.digest=latest", "/image/digest"),
        ("receiver.replicas=many", "/receiver/replicas"),
        ("datahub.url=datahub-gms:8080", "/datahub/url"),
        ("changeLog.schemaRegistry.url=https://user:password@schemas", "/schemaRegistry/url"),
        ("changeLog.schemaRegistry.loginSecret.name=login", "needs changeLog.schemaRegistry.url"),
        ("pgQueue.dsnSecret.name=queue", "exactly one of kafka.bootstrapServers"),
        ("postgres.dsnSecret.name=postgresql://user:password@db", "/postgres/dsnSecret/name"),
        ("postgres.roles.receiver.name=ingest", "set both postgres.roles.receiver.name"),
        ("receiver.limits.max-request=1", "'max-request' not allowed"),
        ("replay.namespace=recall", "replay.namespace must differ"),
        ("trust.signers.policy=signers.json", "trust.signers.policy is not a JSON object"),
        ("trust.signers.existingConfigMap.name=mine", "exactly one of trust.signers.policy"),
        ("operator.ownerWebhook.url=https://owners.example", "ownerWebhook.signingSecret.name"),
        ("valueStore.existingClaim=values,valueStore.volume.nfs.path=/", "at most one"),
    ],
)
def test_a_wrong_setting_is_named(setting, complaint):
    assert complaint in refusal(*PRODUCTION, f"--set={setting}")


@pytest.mark.parametrize("mode", MODES)
def test_two_renders_are_identical(mode):
    first, second = helm_template(*MODES[mode]), helm_template(*MODES[mode])
    assert first.returncode == 0, first.stderr
    assert first.stdout == second.stdout
