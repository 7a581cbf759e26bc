"""Renders the Helm chart."""

import subprocess

import yaml

from deploy.local.programs import ROOT, program
from instances.importers.kubernetes.objects import Object

CHART = ROOT / "deploy" / "chart"


def helm(*arguments: str) -> str:
    """Runs a command of Helm's that needs no cluster, and gives it none."""
    done = subprocess.run(
        [program("helm"), *arguments], capture_output=True, text=True, env={"KUBECONFIG": "/dev/null"}
    )
    if done.returncode:
        raise ValueError(done.stdout + done.stderr)
    return done.stdout


def render(release: str, namespace: str, *values: str) -> list[Object]:
    """The chart's objects. Each of `values` is as for `helm --set`."""
    text = helm("template", release, str(CHART), f"--namespace={namespace}", *(f"--set={value}" for value in values))
    return [item for item in yaml.safe_load_all(text) if item]
