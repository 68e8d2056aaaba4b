"""What the benchmarks share: a timer for commands, a loopback web, and the programs that pdffleet is compared with."""
