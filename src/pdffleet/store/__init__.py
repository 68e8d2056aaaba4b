"""What a job keeps: its ledger, and the files that the ledger refers to."""
