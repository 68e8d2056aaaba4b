// Finds the lines that a view asks for, in the whole job.

const NO_HOST = "(no host)";
const ACCENTS = /[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u064b-\u065f\u0670\u00ad]/g; // with Hebrew's and Arabic's vowels
const PLAIN_LETTERS = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ", "’": "'" };
const SPECIAL_LETTERS = new RegExp(`[${Object.keys(PLAIN_LETTERS).join("")}]`, "g");

function unescaped(escapes) {
  try {
    return decodeURIComponent(escapes);
  } catch {
    return unescape(escapes); // older servers escape Latin-1
  }
}

// As words.py folds what is searched.
function folded(text) {
  const lowered = text.replace(/(%[0-9a-f]{2})+/gi, unescaped).normalize("NFKD").toLowerCase();
  return lowered.replace(ACCENTS, "").replace(SPECIAL_LETTERS, (letter) => PLAIN_LETTERS[letter]);
}

const codeOf = (warning) => warning.split(":")[0];

function fits([operation, cause, host, ...warnings], view) {
  const statuses = { "": true, ok: !cause, error: cause, warned: warnings.length };
  return (
    statuses[view.status] &&
    (view.view !== "sheet" || operation === "ToImage") &&
    (!view.operation || operation === view.operation) &&
    (!view.cause || cause === view.cause) &&
    (!view.host || (host || NO_HOST) === view.host) &&
    (!view.warning || warnings.includes(view.warning))
  );
}

const codesOf = ([, cause, , ...warnings]) => [cause, cause.split(" ")[0], ...warnings.map(codeOf)];

// A line must pass every term: by one of its codes, or by `isIn`, which is null where its words have no say.
function termsOf(search) {
  const query = folded(search).trim().replace(/\s+/g, " "), asNumber = (word) => /^\d[\d,]*$/.test(word) && Number(word.replaceAll(",", ""));
  const line = asNumber(query.match(/^line:? ?(.+)$/)?.[1]);
  if (line) return [{ isIn: (number) => number === line }];
  return [...query.matchAll(/["“]([^"”]+)["”]|(http_error \d+)|[^ "“”]+/g)].map(([word, phrase, cause]) => {
    const term = phrase ?? word, itsLine = asNumber(term);
    return { term, isIn: cause ? null : (number, text) => number === itsLine || text.includes(term) };
  });
}

// Yields the places and hosts of the matching lines, a part at a time.
function matches(view) {
  const terms = termsOf(view.search), read = terms.some(({ isIn }) => isIn) ? wordsOf : kindsOf;
  return readingAhead(job.parts, async (part) => {
    const { kinds, places, indexes, lines, texts } = await read(part);
    const termsLeft = kinds.map((kind) => fits(kind, view) && terms.filter(({ term }) => !codesOf(kind).includes(term)));
    const found = { places: [], hosts: [] };
    indexes.forEach((kind, row) => {
      if (!termsLeft[kind] || !termsLeft[kind].every(({ isIn }) => isIn?.(lines[row], texts[row]))) return;
      found.places.push(places[row]);
      found.hosts.push(kinds[kind][2] || NO_HOST);
    });
    return found;
  });
}
