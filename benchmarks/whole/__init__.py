"""The measure of whole documents. See __main__.py for its commands."""
