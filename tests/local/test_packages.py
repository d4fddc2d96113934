"""What is shipped works away from the checkout. See also `make test-install`."""

import sys

from harness.process import AGENTS, BIN, REPOSITORY, run

AGENT = """
import glassbox
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider, export

provider = TracerProvider()
provider.add_span_processor(export.SimpleSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)
with glassbox.Recorder().run(glassbox.Agent("from_the_wheel", "tests"), "question") as run:
    run.finish("answer")
print(glassbox.__file__)
"""


def test_the_wheel_records_a_decision(site, tmp_path):
    source, installed = REPOSITORY / "sdk" / "python", tmp_path / "installed"
    run(
        "env",
        f"--chdir={source}",
        sys.executable,
        "-m",
        "hatchling",
        "build",
        "-t=wheel",
        f"-d={tmp_path}",
    )
    (wheel,) = tmp_path.glob("glassbox-*.whl")
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--no-compile"]
    run(*pip, f"--target={installed}", wheel)

    env = site.export_settings() | {"PYTHONPATH": installed}
    used = run("env", f"--chdir={tmp_path}", AGENTS / "python", "-c", AGENT, env=env).stdout
    assert used.startswith(str(installed))
    assert (installed / "glassbox" / "py.typed").exists()
    assert len(site.api.receipts(agent="from_the_wheel")) == 1


def test_the_programs_are_compiled_only_from_files_that_git_has():
    tracked = set(run("git", "-C", REPOSITORY, "ls-files").stdout.splitlines())
    for program in ["glassbox", "glassbox-otlp-receiver", "glassbox-operator", "glassbox-launcher"]:
        _, *inputs = (BIN / f"{program}.d").read_text().split()
        files = [path for path in map(REPOSITORY.joinpath, inputs) if path.is_file()]
        sources = {path.resolve() for path in files if not path.is_relative_to(BIN)}
        assert sources
        assert sources <= {REPOSITORY / name for name in tracked}
