"""On strings alone: nothing here is requested."""

import pytest

from pdffleet.errors import Failure
from pdffleet.fetch import urls
from pdffleet.fetch.http import dns, guard

ALWAYS = "169.254.169.254 fe80::1 fd00:ec2::254 100.100.100.200 224.0.0.1 ::ffff:169.254.169.254"
ALWAYS += " 64:ff9b::a9fe:a9fe 2002:a9fe:a9fe::"
PRIVATE = "127.0.0.1 ::1 10.0.0.1 172.16.0.1 192.168.1.1 100.64.0.1 0.0.0.0 :: fc00::1 ::ffff:10.0.0.1 64:ff9b::7f00:1"


def refused(address, allow_private):
    try:
        guard.check_address(address, allow_private)
    except Failure as failure:
        return failure.code == "address_refused"
    return False


@pytest.mark.parametrize(
    ("addresses", "verdicts"),
    [
        (ALWAYS, (True, True)),
        (PRIVATE, (False, True)),
        ("93.184.216.34 2606:4700::1 64:ff9b::5db8:d822", (False, False)),
    ],
)
def test_the_guard_with_and_without_private_addresses(addresses, verdicts):
    for address in addresses.split():
        assert (refused(address, True), refused(address, False)) == verdicts, address


@pytest.mark.parametrize(
    "spelling", ["2852039166", "0xa9fea9fe", "0251.0376.0251.0376", "169.254.43518", "169.254.169.254."]
)
def test_every_spelling_of_an_address_is_recognised(spelling):
    assert dns.literal(spelling) == "169.254.169.254"


DOCS = "https://docs.google.com"
DRIVE = "https://drive.usercontent.google.com/download?id=1A_b-C&export=download&confirm=t"


@pytest.mark.parametrize(
    ("given", "requested"),
    [
        ("HTTP://Example.ORG:80", "http://example.org/"),
        ("https://example.org:443/a b.pdf#page=2", "https://example.org/a%20b.pdf"),
        ("https://straße.example/ä?q=%e4", "https://xn--strae-oqa.example/%C3%A4?q=%e4"),
        ("http://[::1]:8080/x", "http://[::1]:8080/x"),
        ("https://drive.google.com/file/d/1A_b-C/view?usp=sharing", DRIVE),
        ("https://drive.google.com/open?id=1A_b-C", DRIVE),
        ("https://drive.google.com/a/uni.example/file/d/1A_b-C/preview", DRIVE),
        ("https://drive.google.com/u/0/uc?id=1A_b-C", DRIVE),
        (f"{DOCS}/document/u/1/d/1A/edit?usp=sharing#heading=h.1", f"{DOCS}/document/d/1A/export?format=pdf"),
        (f"{DOCS}/document/d/1A?resourcekey=0-k", f"{DOCS}/document/d/1A/export?format=pdf&resourcekey=0-k"),
        (f"{DOCS}/a/uni.example/presentation/d/1A/edit#slide=id.p", f"{DOCS}/presentation/d/1A/export/pdf"),
        (f"{DOCS}/spreadsheets/d/1A/edit?gid=0#gid=0", f"{DOCS}/spreadsheets/d/1A/export?format=pdf"),
        (f"{DOCS}/spreadsheets/d/e/2P/pubhtml", f"{DOCS}/spreadsheets/d/e/2P/pub?output=pdf"),
        (f"{DOCS}/spreadsheets/d/1A/export?format=pdf&gid=5", f"{DOCS}/spreadsheets/d/1A/export?format=pdf&gid=5"),
        (f"{DOCS}/document/d/e/2P/pub", f"{DOCS}/document/d/e/2P/pub"),
        (f"{DOCS}/forms/d/1A/viewform", f"{DOCS}/forms/d/1A/viewform"),
        ("https://www.dropbox.com/scl/fi/k/a.pdf?rlkey=r&dl=0", "https://www.dropbox.com/scl/fi/k/a.pdf?rlkey=r&dl=1"),
        ("https://github.com/o/r/blob/main/blob/a.pdf", "https://github.com/o/r/raw/main/blob/a.pdf"),
        ("https://notgithub.com/o/r/blob/main/a.pdf", "https://notgithub.com/o/r/blob/main/a.pdf"),
    ],
)
def test_a_link_is_prepared(given, requested):
    assert urls.prepare(given)[0] == requested


@pytest.mark.parametrize(
    "link", ["http://", "http:/a", "http://a b/", "http://a:99999/", "http://[::1/", "http://a..b/", "http://a\\b/"]
)
def test_a_link_without_a_usable_host_is_a_bad_line(link):
    with pytest.raises(Failure) as raised:
        urls.prepare(link)
    assert raised.value.code == "bad_line"
