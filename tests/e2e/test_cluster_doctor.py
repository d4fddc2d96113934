"""`glassbox doctor` in the operator's pod, under the chart's own RBAC."""

from harness.doctor import findings


def test_the_operator_may_do_all_it_needs_in_its_namespace_and_no_other(site):
    def cluster(namespace):
        result = site.glassbox(
            "doctor", "--json", "--read-only", f"--namespace={namespace}", status=None
        )
        return [it["status"] for name, it in findings(result).items() if name.startswith("cluster")]

    assert cluster(site.kubectl.name) == ["ok", "ok", "ok", "ok"]
    assert cluster("default") == ["ok", "ok", "fail", "fail"]
