"""The Python parts of the stand-in commands in bin/."""

import argparse
import runpy
import shlex
import sys
from pathlib import Path


def pip(own_path, _install, *options):
    *options, _, requirements = options
    environments = runpy.run_path(str(Path(__file__).with_name("environments.py")))
    python = environments["with_packages"](requirements, options)
    wrapper = Path(own_path).with_name("python")
    wrapper.write_text(f'#!/bin/sh\nexec {shlex.quote(python)} "$@"\n')
    wrapper.chmod(0o755)


def aws(*words):
    import botocore.session

    parser = argparse.ArgumentParser("aws")
    parser.add_argument("service", choices=["s3"])
    parser.add_argument("command", choices=["cp"])
    parser.add_argument("source")
    parser.add_argument("target")
    parser.add_argument("--region")
    parser.add_argument("--endpoint-url")
    parser.add_argument("--only-show-errors", action="store_true")
    given = parser.parse_intermixed_args(words)
    s3 = botocore.session.get_session().create_client("s3", given.region, endpoint_url=given.endpoint_url)
    if given.source.startswith("s3://"):
        bucket, key = given.source.removeprefix("s3://").split("/", 1)
        Path(given.target).write_bytes(s3.get_object(Bucket=bucket, Key=key)["Body"].read())
    else:
        bucket, key = given.target.removeprefix("s3://").split("/", 1)
        s3.put_object(Bucket=bucket, Key=key, Body=Path(given.source).read_bytes())


if __name__ == "__main__":
    {"pip": pip, "aws": aws}[sys.argv[1]](*sys.argv[2:])
