"""The part of the AWS engine that runs on the user's machine."""
