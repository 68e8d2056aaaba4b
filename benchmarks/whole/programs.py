"""Seeded source code, with indentation and blank lines."""

import re

from .prose import NOUNS

# $a, $b and $c become names, and $n a number. A block is one or more of its language's snippets.
SNIPPETS = {
    "python": [
        "def read_$a(path, $b=$n):\n    with open(path) as file:\n        for line in file:\n"
        "            if line.startswith('#'):\n                continue\n            yield line[:$b]",
        "class Table:\n    def __init__(self, $a):\n        self.$a = $a\n        self.$b = {}\n\n"
        "    def size(self):\n        return len(self.$b) * $n",
        '# Count each $a once.\n$a = [x for x in $b if x > $n]\nprint("$c:", len($a))',
        "while $a < $n:\n    try:\n        $a += next($b)\n    except StopIteration:\n        break",
        "$a = dict(\n    $b=$n,\n    $c=None,\n)",
        "import os\nimport sys\nfrom $a import $b",
        "# The $a is kept until the $b is read.\n$c = load($a, $b, limit=$n, strict=True)",
    ],
    "c": [
        "int sum_$a(int *$b, int n)\n{\n    int i, total = $n;\n\n    for (i = 0; i < n; i++) {\n"
        "        if ($b[i] > 0)\n            total += $b[i];\n    }\n    return total;\n}",
        "struct $a {\n    char   *name;\n    size_t  $b;\n    double  $c[$n];\n};",
        '#include <stdio.h>\n#include "$a.h"\n#define MAX_$b $n',
        "/* Free the $a. */\nvoid drop(struct $a *p)\n{\n  if (p && p->$b)\n    free(p->$b);\n}",
        'switch ($a) {\ncase $n:\n    puts("$b");\n    break;\ndefault:\n    return -1;\n}',
        'if (fprintf(out, "%d\\n", $a->$b) < 0)\n    return report_error($c, $n);',
    ],
    "sql": [
        "SELECT $a, count(*) AS n\n  FROM $b\n WHERE $c > $n\n   AND $a <> 'none'\n GROUP BY $a;",
        "CREATE TABLE $a (\n    id       integer PRIMARY KEY,\n    name     text NOT NULL,\n"
        "    amount   numeric DEFAULT $n\n);",
        "-- Raise every $a.\nUPDATE $b\nSET $a = $a + $n\nWHERE id IN (\n    SELECT id FROM $c\n);",
        "INSERT INTO $a (id, $b) VALUES ($n, '$c');\nCOMMIT;",
    ],
    "bash": [
        'for f in $a/*.csv; do\n  if [ -s "$f" ]; then\n    sort -u "$f" | head -n $n\n  fi\ndone',
        "./configure --with-$a \\\n    --prefix=/opt/$b\nmake -j $n && make install",
        "# Pack the $a.\ncd /srv/$b\ntar -czf $a.tgz $c/",
        'check_$a() {\n    test -d "$1" || exit $n\n    echo "$b is ready"\n}',
        "grep -r $a /var/log/$b | wc -l > $c.txt\nchmod 644 $c.txt",
    ],
    "yaml": [
        "$a:\n  name: $b\n  retries: $n\n  paths:\n    - /srv/$c\n    - /tmp/$a",
        "steps:\n  - name: $a\n    run: make $b\n  - name: $c\n    env:\n      LIMIT: $n",
        "# The default $a.\n$b: true\n$c: [$n, 8, 16]",
    ],
}
NAMES = [noun for noun in NOUNS if len(noun) <= 7]


def snippet(rng, template):
    values = dict(zip("abc", rng.sample(NAMES, 3), strict=True), n=str(rng.randint(2, 99)))
    return re.sub(r"\$([abcn])", lambda found: values[found[1]], template)


def program(rng, fewest_lines, most_lines, width):
    """Returns a language and code in it, with no line over `width` characters."""
    language = rng.choice(list(SNIPPETS))
    lines = []
    while len(lines) < fewest_lines:
        more = snippet(rng, rng.choice(SNIPPETS[language])).split("\n")
        if max(map(len, more)) <= width and len(more) <= most_lines:
            lines += ["", *more] if lines else more
    return language, "\n".join(lines)
