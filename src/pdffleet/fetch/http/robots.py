"""Reads and caches robots.txt for --respect-robots, following RFC 9309."""

import re
from collections.abc import Callable, Hashable

from protego import Protego

from pdffleet.errors import Failure
from pdffleet.fetch.http.file_cache import FileCache

LONGEST_CRAWL_DELAY = 60  # seconds
SIZE_READ = 512 * 1024
_KEPT_SECONDS = 24 * 3600
_FAILURE_KEPT_SECONDS = 0.2  # long enough for the threads that waited, and over before any of them is retried
_MOST_SITES = 512
_AGENT_LINE = re.compile(r"\s*user[- ]?agent(?:\s*:|\s)([^#]*)", re.IGNORECASE)
_PRODUCT_AFTER_MOZILLA = re.compile(r"Mozilla/(?:.*compatible;|.*[\s(](?=[\w-]+/\d))(.*)", re.IGNORECASE)
_OURS, _ANOTHERS = "ours", "another"


class Robots:
    def __init__(self) -> None:
        self._files = FileCache[Protego](
            _MOST_SITES, lambda rules: _FAILURE_KEPT_SECONDS if isinstance(rules, Failure) else _KEPT_SECONDS
        )

    def crawl_delay(self, url: str, host: str, agent: str, access: Hashable, download: Callable[[str], bytes]) -> float:
        """Returns the site's Crawl-delay in seconds. Raises if robots.txt disallows `url` or cannot be read.

        Lines that differ in `access` may get different files from `download`, so they are cached separately.
        """
        if url.startswith("ftp:"):
            return 0.0
        link = f"{url.partition(':')[0]}://{host}/robots.txt"
        rules = self._files.get((link, agent, access), lambda: _parse(download(link), agent))
        if isinstance(rules, Failure):
            raise rules.reworded(f"robots.txt could not be read: {rules.message}")
        if not rules.can_fetch(url, _OURS):
            message = f"The robots.txt of {host} disallows this link, and --respect-robots is on."
            raise Failure("address_refused", message)
        return min(rules.crawl_delay(_OURS) or 0.0, LONGEST_CRAWL_DELAY)


def _parse(file: bytes, agent: str) -> Protego:
    """Parses a robots.txt. Its groups are renamed first, since Protego would apply a group for "pdf" to pdffleet."""
    in_browser_form = _PRODUCT_AFTER_MOZILLA.match(agent)
    product = _product(in_browser_form[1] if in_browser_form else agent)
    ours = {product, *product.split()[:1]} - {""}

    def renamed(line: str) -> str:
        if not (found := _AGENT_LINE.match(line)):
            return line
        is_for_all = found[1].split()[:1] == ["*"]
        return f"User-agent: {'*' if is_for_all else _OURS if _product(found[1]) in ours else _ANOTHERS}"

    return Protego.parse("\n".join(map(renamed, file.decode("utf-8-sig", "replace").splitlines())))


def _product(agent: str) -> str:
    """Returns the name before any version or comment, in lower case."""
    return re.split(r"[/();,]", agent, maxsplit=1)[0].replace("*", "").strip().lower()
