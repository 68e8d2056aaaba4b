"""The second stage: tables, figures and margins are set apart from the running text."""
