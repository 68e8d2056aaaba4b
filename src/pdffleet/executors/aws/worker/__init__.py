"""The part of the AWS engine that runs on a worker instance."""
