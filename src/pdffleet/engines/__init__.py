"""An engine turns a backlog of tasks into a stream of outcomes. Each is a module with `preflight` and `run`."""
