"""Hides the secrets in links, so that rows, messages and logs can be shared.

A link may safely pass through these functions more than once.
"""

import re
from urllib.parse import unquote

HIDDEN = "***"

_USER_INFO = re.compile(
    r"""(?ix)
      (//) [^/?\#:\[\s]* : (?!\d+[/?\#\s]) (?: [^/?\#\t\n]* | \S* ) @   # a password, which may hold / ? or #
    | (?<=:) (//) [^/?\#\s]* @                                        # any other user info
    | (?<=:) (//) [^/?\#\t\n]* @ (?=[\w.-]+(?::\d+)?/)                # one with spaces, before a host and a path
    | \b ((?:https?|ftp):(?!//)[/\\]*) [^/?\#\s]* @                   # one after mistyped slashes
    | ^() [\w.%-]+ : [^/\\\s]+ @ (?=[\w-]+\.[\w.-]+(?::\d+)?/)        # one in a link whose scheme was left out
    """
)

# A link inside another is percent-encoded once more at each level.
_ESCAPE = "%(?:25){0,4}"
_NESTED_USER_INFO = re.compile(
    rf"(?i)((?::|{_ESCAPE}3A)(?://|({_ESCAPE})2F\2(?:2F)))(?:(?!\2(?:2F|3F|23))[^/?#&])+(@|{_ESCAPE}40)"
)
_PARAMETER = re.compile(
    rf"(?i)(?:[?&;#/~=]|{_ESCAPE}(?:3F|26|3B|23|2F|7E|3D))"
    rf"((?:[\w.:$\[\]-]|{_ESCAPE}(?:2D|2E|5F|5B|5D)){{1,100}}+)(?=(=|{_ESCAPE}3D))"
)
# JSON Web Tokens, and the session IDs that ASP.NET puts in a path, are recognised by their form alone.
_NAMELESS_SECRET = re.compile(r"eyJ[\w-]{8,1000}+(?:\.[\w-]*+){2,4}|(?<=\([SFA]\()[\w-]{16,}(?=\))", re.ASCII)

# These patterns are matched against a name in lower case, with its words joined by hyphens.
_SECRET_NAME = re.compile(
    r"""(?x)
      token | signature | secret | credential | passw | passphrase | passcode | cookie | ticket | nonce | bearer
    | hmac | jwt | saml | assertion | [cx]srf | verifier | access-?id
    | (?<!as)(?<!os)(?<!ob)sess                            # but not assessment or possession
    | auth(?!or(?!i[sz]))                                  # but not author or authority
    | (?<!mon)(?<!tur)(?<!sort)(?<!sort-)key(-?id)?$
    | \b(sig|sign|sid|pwd|pass|otp|tok|hdnts|hdnea|hdntl|gda)\b
    | ^(code|access-?code|verify|pw|mac|md5|hash|cfid|zenid|os-?csid)$
    """
)
_IDENTIFIER_NAME = re.compile(r"(id|ids|doc|document|file|name|path|title|version|etag|checksum|sha-?\d*)$")
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W_]+")

# Hex or Base64 of 128 bits or more changes between digits, small letters and capitals far more often than words do.
_RANDOM_LOOKING = re.compile(r"[\w+/=-]{22,}", re.ASCII)
_CHANGE_OF_KIND = re.compile(r"\d(?=[A-Za-z])|[A-Za-z](?=\d)|[a-z](?=[A-Z])")
_CHARACTERS_PER_CHANGE = 5  # a random value changes kind at least once in this many characters
_CHARACTERS_JUDGED = 200

_WORD = re.compile(r"(?<!\S)\S*[^\s.,;:)'\"”…]")  # without the punctuation that follows a link in a sentence


def redact_listed(link: str) -> str:
    """Hides the user info of a link as a list gives it, even a malformed one. Its query stays as it was written."""
    if "@" not in link:
        return link
    return _USER_INFO.sub(lambda found: f"{found[found.lastindex or 0]}{HIDDEN}@", link)


def redact_reached(url: str, source: str = "") -> str:
    """Hides the user info, signatures, tokens and session IDs in an address that a server redirected us to.

    `source` is the line's own link as it is requested. If `url` is that link, only its user info is hidden. A path
    segment with no name is never hidden, even if the site uses it as a token.
    """
    url = redact_listed(url)
    if url.replace(f"{HIDDEN}@", "") == redact_listed(source).replace(f"{HIDDEN}@", ""):
        return url
    url = _NESTED_USER_INFO.sub(rf"\1{HIDDEN}\3", url)
    return _NAMELESS_SECRET.sub(HIDDEN, _redact_parameters(url))


def redact_text(text: str, source: str = "") -> str:
    """Applies `redact_reached` to every link in a message or a traceback."""
    return _WORD.sub(lambda word: redact_reached(word[0], source), text)


def without_user_info(cell: object) -> object:
    """Hides the user info of the links in a --keep cell, which may be a list or an object of JSON or Parquet."""
    if isinstance(cell, dict):
        return {key: without_user_info(value) for key, value in cell.items()}
    if isinstance(cell, list | tuple):
        return [without_user_info(value) for value in cell]
    return redact_listed(cell) if isinstance(cell, str) else cell


def is_secret_name(name: str) -> bool:
    """Returns whether a parameter or header with this name carries a signature, a token, a key or a session."""
    return bool(_SECRET_NAME.search(_plain(name)))


def _plain(name: str) -> str:
    return _WORD_BREAK.sub("-", name).lower().strip("-")


def _redact_parameters(url: str) -> str:
    path_length = len(re.split("[?#]", url, maxsplit=1)[0])
    kept, copied_to = [], 0
    for found in _PARAMETER.finditer(url):
        if found.start() < copied_to:
            continue
        name, equals = _decoded(found[1]), found[2]
        start = found.end() + len(equals)
        value_end = _value_end(equals, in_path=start <= path_length)
        sample = value_end.split(url[start : start + _CHARACTERS_JUDGED], maxsplit=1)[0]
        if sample and (is_secret_name(name) or _is_random(name, _decoded(sample))):
            kept += [url[copied_to:start], HIDDEN]
            copied_to = end.start() if (end := value_end.search(url, start)) else len(url)
    return "".join(kept) + url[copied_to:]


def _value_end(equals: str, in_path: bool) -> re.Pattern[str]:
    """Returns the pattern that ends a value: a separator that is encoded no more often than its equals sign."""
    ends = r"[/?#;&]" if in_path else r"[&#]|;(?=[\w-]+=)"
    if equals != "=":
        ends += f"|%(?:25){{0,{equals.count('25')}}}2[36]"
    return re.compile(ends)


def _decoded(text: str) -> str:
    return unquote(re.sub("%(?:25)+", "%", text))


def _is_random(name: str, value: str) -> bool:
    """Returns whether a value looks like a random token. Values that are named like identifiers never do."""
    if not _RANDOM_LOOKING.fullmatch(value) or _IDENTIFIER_NAME.search(_plain(name)):
        return False
    return len(_CHANGE_OF_KIND.findall(value)) * _CHARACTERS_PER_CHANGE >= len(value)
