#!/bin/bash
# Installs pdffleet and starts it as a service. Whatever fails, the instance shuts down, which terminates it.
role=@role@ epoch=@epoch@ digest=@digest@ site=@site@
region=@region@ endpoint=@endpoint@ code=@code@ log=@log@ fonts=@fonts@

copy() {
    timeout 120 aws s3 cp --only-show-errors --region "$region" ${endpoint:+--endpoint-url "$endpoint"} "$@"
}
finish() {
    [ $? -eq 0 ] && ending=.log || ending=.failed.log
    copy log "$log${PWD##*-}$ending" || true
    shutdown -h now
}
retry() {
    for pause in 2 5 15 30; do
        "$@" && return
        sleep "$pause"
    done
    "$@"
}

trap finish EXIT
set -eu -o pipefail
shutdown -h +15 # a healthy pdffleet process keeps postponing this

home=$(mktemp -d "${TMPDIR:-/opt}/pdffleet-XXXXXXXXXX")
cd "$home"
exec > >(tee -a log) 2>&1
echo "Booting a $role for epoch $epoch"

retry dnf install -y -q python3.11 python3.11-pip # races the SSM agent for the package lock
for font in $fonts; do
    retry dnf install -y -q "$font" || echo "No $font: pages that need it are flagged."
done
retry copy "$code" code.zip
echo "$digest  code.zip" | sha256sum --check --quiet
python3.11 -m zipfile -e code.zip .
python3.11 -m venv venv
retry venv/bin/pip install -q --no-cache-dir --disable-pip-version-check --require-hashes --only-binary :all: \
    -r pdffleet/executors/aws/requirements.txt

# User-data runs once, but an instance may be restarted, so the rest is a service.
{
    declare -p role epoch site region endpoint log
    declare -f copy finish
    cat <<'END'
trap finish EXIT
shutdown -h +15
for attempt in 1 2 3 4 5; do
    venv/bin/python -m pdffleet.executors.aws "$role" "$epoch" "$site" >>log 2>&1 && exit 0
    sleep 1
done
exit 1
END
} >run.sh
cat >pdffleet.service <<END
[Unit]
Wants=network-online.target
After=network-online.target
[Service]
WorkingDirectory=$home
ExecStart=/bin/bash $home/run.sh
OOMPolicy=continue
[Install]
WantedBy=multi-user.target
END
systemctl enable "$home/pdffleet.service"
systemctl start --no-block pdffleet.service
trap - EXIT
