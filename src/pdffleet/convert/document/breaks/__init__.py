"""Joins the paragraphs, lists and tables that a page or column break has split."""
