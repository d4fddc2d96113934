"""The Python runtime with a real S3 server, and its replays in Docker."""

from harness import python_agent
from harness.marker import assert_raw_free, files, holds
from harness.process import AGENTS, REPOSITORY, run
from harness.s3 import DevOnS3, Prefix


def test_a_python_agent_goes_from_live_run_to_recovery(tmp_path):
    with DevOnS3(tmp_path, "--config", python_agent.CONFIG) as site:
        successors = python_agent.go_from_live_run_to_recovery(site, tmp_path)

    assert all(it["extensions"]["glassbox.keyed_digests"] for it in successors)
    kept = files([site.server.log, *site.data.rglob("*")])
    assert_raw_free("the data directory and the log", kept, control="lookup_order")
    for name in ("GLASSBOX_VALUE_DIGEST_KEY", "AWS_SECRET_ACCESS_KEY"):
        leaked = holds(kept, site.value_settings()[name])
        assert not leaked, name


def test_a_store_that_refuses_the_key_says_so_without_naming_the_value():
    keep = "import glassbox; glassbox.Recorder.from_environment().keep(1)"
    env = Prefix().settings | {"AWS_SECRET_ACCESS_KEY": "wrong"}
    env["PYTHONPATH"] = REPOSITORY / "sdk" / "python" / "src"
    said = run(AGENTS / "python", "-c", keep, env=env, status=1).stderr
    assert said.endswith(f"{env['GLASSBOX_VALUE_STORE']} cannot be used: SignatureDoesNotMatch\n")
    assert ".json" not in said
