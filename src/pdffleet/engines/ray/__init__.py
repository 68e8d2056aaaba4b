"""The Ray engine. Placing, restarting and autoscaling are left to Ray."""
