"""Joins the paragraphs, lists and tables that the end of a page or a column has cut."""
