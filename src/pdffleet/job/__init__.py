"""Runs a job: reads its list, plans the work, and records the engine's outcomes in the ledger."""
