"""What the ledger keeps for `pdffleet refresh`."""
