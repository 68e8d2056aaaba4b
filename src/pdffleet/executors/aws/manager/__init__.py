"""The part of the AWS engine that runs on the manager instance."""
