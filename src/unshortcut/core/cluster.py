"""What the driver knows about the hardware of the cluster that it is connected to."""

from contextvars import ContextVar

#: True while models run on remote GPUs, so that the driver's own CPU does not determine their dtype.
CLUSTER_HAS_GPU = ContextVar("CLUSTER_HAS_GPU", default=False)
