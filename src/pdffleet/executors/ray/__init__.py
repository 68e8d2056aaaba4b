"""The Ray engine. Placement and autoscaling are left to Ray."""
