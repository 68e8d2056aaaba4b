"""The last stage: lines become paragraphs, and paragraphs get their roles, such as heading or list item."""
