"""Choosing a transport. Each of these is refused before anything is contacted."""

import pytest

KAFKA = "--kafka-bootstrap-servers=127.0.0.1:0"


@pytest.mark.parametrize(
    ("flags", "variables", "complaint"),
    [
        ([], {}, "--kafka-bootstrap-servers <HOST:PORT,…>|--pgqueue|--actions-listen"),
        ([KAFKA, "--pgqueue"], {}, "cannot be used with"),
        (["--pgqueue", "--kafka-properties=file"], {}, "cannot be used with"),
        (["--pgqueue"], {}, "set GLASSBOX_PGQUEUE_DSN"),
        (["--pgqueue"], {"GLASSBOX_PGQUEUE_DSN": "password=s3cret"}, "not a postgresql:// URL"),
        (["--pgqueue", '--pgqueue-schema=a"b'], {}, "letters, digits and underscores"),
        (["--actions-listen=0.0.0.0:0"], {}, "set a bearer token in GLASSBOX_INTAKE_TOKEN"),
        ([KAFKA], {"GLASSBOX_SCHEMA_REGISTRY_LOGIN": "s3cret"}, "must be user:password"),
        ([KAFKA], {"GLASSBOX_SCHEMA_REGISTRY_LOGIN": "a:s3cret"}, "give --schema-registry-url"),
    ],
)
def test_a_wrong_setting_is_named_and_no_secret_is(deployment, flags, variables, complaint):
    control = deployment.control(*flags, **variables)
    assert control.wait() == 2
    assert complaint in control.log
    assert "s3cret" not in control.log


def test_a_property_of_javas_client_is_named_without_its_value(deployment):
    path = deployment.directory / "kafka.properties"
    path.write_text('sasl.jaas.config=PlainLoginModule required password="s3cret";\n')
    control = deployment.control(KAFKA, f"--kafka-properties={path}")
    assert control.wait() == 2
    assert "Kafka property sasl.jaas.config is unknown" in control.log
    assert "s3cret" not in control.log
