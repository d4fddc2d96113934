"""The chart installs the generated CRDs as they are, and never deletes them."""

import yaml
from rendering import CHART, TRIAL, of_kind, render


def specs(crds):
    return {crd["metadata"]["name"]: crd["spec"] for crd in crds if crd}


def test_the_generated_crds_are_installed_unchanged_and_kept():
    crds = of_kind(render(*TRIAL), "CustomResourceDefinition")
    generated = yaml.safe_load_all((CHART / "files" / "crds.yaml").read_text())

    assert specs(crds) == specs(generated)
    assert set(specs(crds)) == {
        "campaigns.glassbox.dev",
        "quarantines.glassbox.dev",
        "replayapprovals.glassbox.dev",
    }
    for crd in crds:
        assert crd["metadata"]["annotations"]["helm.sh/resource-policy"] == "keep"


def test_the_crds_can_be_left_to_someone_else():
    assert of_kind(render(*TRIAL, "--set=crds.enabled=false"), "CustomResourceDefinition") == []
