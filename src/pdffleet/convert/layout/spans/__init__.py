"""The first stage of layout: repairs text that is printed in parts, twice or skewed, and reads drawn signs as text."""
