"""Tables: where they are, by their rules or by text that lines up, and what their cells are."""
