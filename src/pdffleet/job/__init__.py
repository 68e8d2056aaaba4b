"""A job on disk: its list, ledger, summary and exports."""
