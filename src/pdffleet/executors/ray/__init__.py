"""The Ray engine. Placement and autoscaling are left to Ray.

The cluster set-up in docs/reference/ray.md was tried with Ray 2.61, as root, in network namespaces on one machine.
"""
