"""A job's stored state: its ledger, and the files that the ledger refers to."""
