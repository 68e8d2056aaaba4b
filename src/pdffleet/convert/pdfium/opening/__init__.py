"""From a file to the document that is converted: repaired where it lacks its index, and taken out of its portfolio."""
