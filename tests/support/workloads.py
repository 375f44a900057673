"""Objects for tests to run in Kubernetes, and ways to look at them without Motley."""

from collections import Counter


def deployment(name, replicas, limits=None, labels=None, annotations=None, **spec):
    container = {"name": name, "image": "lab", "resources": {"limits": limits or {}}}
    metadata = {"labels": {"app": name, **(labels or {})}, "annotations": annotations or {}}
    pod = {"containers": [container], "terminationGracePeriodSeconds": 1, **spec}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name},
        "spec": {
            "replicas": replicas,
            "selector": {"matchLabels": {"app": name}},
            "template": {"metadata": metadata, "spec": pod},
        },
    }


def budget(name, available):
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": name},
        "spec": {"minAvailable": available, "selector": {"matchLabels": {"app": name}}},
    }


def is_ready(pod):
    conditions = pod["status"].get("conditions", [])
    ready = any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)
    return ready and "deletionTimestamp" not in pod["metadata"]


def ready_on(cluster, name):
    """Count a Deployment's ready pods by node."""
    pods = cluster.get("pods", f"--selector=app={name}")
    return dict(Counter(pod["spec"]["nodeName"] for pod in pods if is_ready(pod)))
