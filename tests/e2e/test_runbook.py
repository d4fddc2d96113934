"""The recovery runbook, run as it is written."""

import json
import os
import re
import shutil

from harness.process import BIN, REPOSITORY, glassbox, run
from harness.release import Production
from harness.story import NEW_PRICES, Story


class WithAnSshApprover(Production):
    def _prepare(self):
        super()._prepare()
        key = self.directory / ".ssh" / "id_ed25519"
        key.parent.mkdir()
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
        glassbox("keys", "trust", "ana", f"{key}.pub", f"--policy={self.approvers}")


def test_the_runbook_works_as_written(cluster, tmp_path):
    manual = (REPOSITORY / "docs" / "recovery.md").read_text()
    steps = re.findall(r"```sh\n(.*?)```", manual, re.DOTALL)
    with WithAnSshApprover(tmp_path) as site:
        story = Story(site)
        story.decide()
        story.retype_amount()
        story.check_the_recall()

        kubeconfig = shutil.copy(os.environ["KUBECONFIG"], tmp_path)
        env = {"QUARANTINE": story.quarantine, "IMAGE": site.image("agent"), "HOME": tmp_path}
        env |= {"KUBECONFIG": kubeconfig, "PATH": f"{BIN}:{os.environ['PATH']}"}
        start = f"cd; kubectl config set-context --current --namespace={site.kubectl.name}\n"
        printed = [run("bash", "-euc", start + step, env=env).stdout for step in steps]

        outputs = [json.loads(line) for line in printed[-1].splitlines() if line.startswith("{")]
        prices = {line["run"]: line["output"]["price"] for line in outputs if line["changed"]}
        assert prices == {"price-1001": NEW_PRICES[0], "price-1002": NEW_PRICES[1]}
        assert site.api.status(story.prices[2])["state"] == "STALE"
