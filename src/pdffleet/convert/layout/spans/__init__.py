"""The first stage: repairs of spans that are printed in parts, twice, or crooked."""
