"""The second stage of layout: separates code, tables, figures and margins from the running text."""
