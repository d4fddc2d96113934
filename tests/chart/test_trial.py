"""One switch gives an installation that needs nothing else."""

from rendering import (
    EVERYTHING,
    PRODUCTION,
    TRIAL,
    command_line,
    named,
    of_kind,
    pods,
    render,
    variables,
    volume_at,
)


def test_the_trial_is_one_pod_with_no_secret():
    ((name, pod),) = pods(render(*TRIAL)).items()
    assert name == "glassbox-trial"
    assert command_line(pod) == (
        "glassbox trial --data-dir /data --namespace recall --replay-namespace recall-replay"
        " --launcher-image glassbox:0.2.0"
    )
    assert variables(pod) == {
        "RUST_LOG": "info",
        "GLASSBOX_LOG_FORMAT": "text",
        "GLASSBOX_DATA_DIR": "/data",
    }
    assert volume_at(pod, "/data") == {"emptyDir": {}}


def test_the_switch_wins_over_production_settings():
    release = render(*EVERYTHING, *TRIAL)
    assert list(pods(release)) == ["glassbox-trial"]
    assert len(of_kind(release, "Service", "ConfigMap")) == 1


def test_one_service_name_leads_to_whichever_pod_receives():
    for options, expected in ((TRIAL, "glassbox-trial"), (PRODUCTION, "glassbox-receiver")):
        release = render(*options)
        selector = named(release, "Service", "glassbox-receiver")["spec"]["selector"]
        selected = [
            workload["metadata"]["name"]
            for workload in of_kind(release, "Deployment", "Job")
            if selector.items() <= workload["spec"]["template"]["metadata"]["labels"].items()
        ]
        assert selected == [expected]


def test_data_and_values_can_outlive_the_pod():
    release = render(*TRIAL, "--set=trial.existingClaim=data,valueStore.volume.hostPath.path=/srv")
    pod = pods(release)["glassbox-trial"]
    assert volume_at(pod, "/data") == {"persistentVolumeClaim": {"claimName": "data"}}
    assert volume_at(pod, variables(pod)["GLASSBOX_VALUE_STORE"]) == {"hostPath": {"path": "/srv"}}
