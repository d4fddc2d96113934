"""Flux's applier, kstatus and Argo CD's health checks, through the program in tests/gitops."""

import json

import yaml

from harness.process import CACHE, REPOSITORY, run

PROGRAM = CACHE / "gitops" / "gitops"
EXAMPLES = REPOSITORY / "examples" / "gitops"


def _gitops(resources, *arguments, **options):
    return run(PROGRAM, *arguments, stdin=yaml.safe_dump_all(resources), **options)


def kstatus(resource):
    (verdict,) = json.loads(_gitops([resource], "kstatus").stdout).values()
    return verdict


def argocd(resource):
    """Its health and the message."""
    checked = _gitops([resource], "argocd", EXAMPLES / "argocd-health.yaml")
    (verdict,) = json.loads(checked.stdout).values()
    return tuple(verdict.split(": ", 1))


class Flux:
    """Acts in a namespace with the account and the rights that the example gives to Flux."""

    def __init__(self, kubectl):
        self._namespace = kubectl.name
        self._user = f"system:serviceaccount:{kubectl.name}:recalls"
        for resource in yaml.safe_load_all((EXAMPLES / "flux.yaml").read_text()):
            if "fluxcd.io" not in resource["apiVersion"]:
                kubectl.apply(resource)

    def __call__(self, command, *resources, **options):
        def placed(resource):
            return resource | {"metadata": resource["metadata"] | {"namespace": self._namespace}}

        return _gitops(map(placed, resources), command, self._user, **options)

    def apply(self, *resources):
        """Which of "created", "configured" and "unchanged" happened."""
        return set(json.loads(self("apply", *resources).stdout).values())
