"""Builds PDFs and page models for tests."""
