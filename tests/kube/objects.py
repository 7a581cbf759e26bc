from deploy.local.objects import GPU, GPU_TYPE, job, metadata, namespace, node, pod, priority_class, snapshot

__all__ = ["GPU", "GPU_TYPE", "job", "metadata", "namespace", "node", "pod", "priority_class", "snapshot"]
