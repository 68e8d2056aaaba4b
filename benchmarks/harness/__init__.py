"""Shared parts of the benchmarks: a timer for commands, loopback servers, and the programs to compare with."""
