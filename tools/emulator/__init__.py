"""An AWS emulator on loopback: ministack for S3 and SQS, moto for the rest, and a gateway that adds what both lack."""
