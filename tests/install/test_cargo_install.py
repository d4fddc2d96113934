"""The manual's `cargo install`, offline, from the last commit."""

import harness.dev
import harness.process
from harness.process import REPOSITORY, run
from harness.scenario import Scenario


def test_the_installed_programs_recall_and_recover(tmp_path, monkeypatch):
    root = tmp_path / "installed"
    install = ["env", f"--chdir={tmp_path}", "cargo", "install", "--locked", "--debug"]
    # The Makefile lends the compiled dependencies. The programs must not replace the checkout's.
    install += [f"--target-dir={tmp_path / 'target'}"]
    install += [f"--root={root}", f"--git={REPOSITORY.as_uri()}"]
    # --offline forbids cloning even a file:// URL. Asking for no package clones, and then stops.
    assert "could not find" in run(*install, "no-such-package", status=101).stderr
    install.append("--offline")
    commit = run("git", "-C", REPOSITORY, "rev-parse", "--short=7", "HEAD").stdout.strip()
    assert f"#{commit}" in run(*install, "glassbox", timeout=3600).stderr
    host = run("rustc", "--print=host-tuple").stdout.strip()
    run(
        *install,
        f"--target={host}",
        "glassbox-launcher",
        env={"RUSTFLAGS": "-C target-feature=+crt-static"},
        timeout=3600,
    )

    for module in (harness.dev, harness.process):
        monkeypatch.setattr(module, "BIN", root / "bin")
    site = harness.dev.Dev(tmp_path)
    del site.server.env["GLASSBOX_LAUNCHER"]
    with site:
        site.glassbox("doctor", "--docker", f"--datahub-server={site.catalog.url}")
        scenario = Scenario(site).hold()
        site.recover(scenario.approval())
        assert scenario.states() == ["SUPERSEDED"]
