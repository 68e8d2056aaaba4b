// Finds the lines that a view asks for, in the whole job.

const NO_HOST = "(no host)", UNKNOWN = "unknown";
const PREFIX_LETTERS = 3; // the shortest word that matches as a prefix; a shorter one would match too many
const UNREAD = /^(no_text(?!:blank)|garbled_text|failed_pages)/; // the warnings of pages that a search may miss
// The filters' names, in the order of an entry's properties.
const PROPERTIES = {
  language: "Language", scanned: "Scanned pages", tagged: "Tagged", encrypted: "Encrypted", standard: "Standard", version: "PDF version", producer: "Producer",
};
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

// Folds case, accents and percent escapes, as words.py does for the searched text.
function folded(text) {
  const lowered = text.replace(/(%[0-9a-f]{2})+/gi, unescaped).normalize("NFKD").toLowerCase();
  return lowered.replace(ACCENTS, "").replace(SPECIAL_LETTERS, (letter) => PLAIN_LETTERS[letter]);
}

const codeOf = (warning) => warning.split(":")[0];

function fits([operation, cause, host, properties, ...warnings], view) {
  const statuses = { "": true, ok: !cause, error: cause, warned: warnings.length };
  return (
    statuses[view.status] &&
    (view.view !== "sheet" || operation === "ToImage") &&
    (!view.operation || operation === view.operation) &&
    (!view.cause || cause === view.cause) &&
    (!view.host || (host || NO_HOST) === view.host) &&
    (!view.warning || warnings.includes(view.warning)) &&
    Object.keys(PROPERTIES).every((name, index) => !view[name] || (properties[index] || UNKNOWN) === view[name])
  );
}

const codesOf = ([, cause, , , ...warnings]) => [cause, cause.split(" ")[0], ...warnings.map(codeOf)];

// Parses a search into terms. A line must match each: by an error or warning code, by `isIn`, or by `words` in its
// text.
function termsOf(search) {
  const query = search.trim().replace(/\s+/g, " "), asNumber = (word) => /^\d[\d,]*$/.test(word) && Number(word.replaceAll(",", ""));
  const line = asNumber(folded(query).match(/^line:? ?(.+)$/)?.[1]), codes = [...job.causes, ...Object.keys(job.warnings)].map((code) => code.split(/[ :]/)[0]);
  if (line) return [{ isIn: (number) => number === line, words: [] }];
  return [...query.matchAll(/["“„]([^"“”]+)["”“]|(http_error \d+)|[^ "“”„]+/gi)].map(([word, phrase, cause]) => {
    const term = folded(phrase ?? word), itsLine = asNumber(term), isCode = cause || (term.includes("_") && codes.includes(term));
    const words = isCode ? [] : wordsIn(phrase ?? word).map(({ word }) => word), last = words.at(-1) ?? "";
    const isPrefix = !phrase && last.length >= PREFIX_LETTERS && !/\d$/.test(last);
    return { term, words, isPrefix, isPunctuation: !isCode && !last, isIn: cause ? null : (number, text) => number === itsLine || text.includes(term) };
  });
}

// `phrases` are the terms to look for in the text, and `together` is all their words as one phrase.
function queryIn(search) {
  const terms = termsOf(search), phrases = terms.filter(({ words }) => words.length);
  const together = phrases.length > 1 ? { words: phrases.flatMap(({ words }) => words), isPrefix: phrases.at(-1).isPrefix } : null;
  return { terms, phrases, together };
}

// Yields for each part the positions of its matching lines, their counts by kind, and counts of unsearched text.
// `text` is the promise of `searchText`.
function matches(view, { terms, phrases, together }, text) {
  const read = terms.some(({ isIn }) => isIn) ? wordsOf : kindsOf;
  const borrowsText = view.view === "sheet" || view.operation; // otherwise the other line is found itself
  return readingAhead(job.parts, async (part) => {
    const [{ kinds, places, indexes, lines, texts, keys }, { hits, covered }] = await Promise.all([read(part), text]);
    const termsLeft = kinds.map((kind) => fits(kind, view) && terms.filter(({ term }) => !codesOf(kind).includes(term)));
    const isUnread = kinds.map(([, , , , ...warnings]) => warnings.some((warning) => UNREAD.test(warning)));
    const found = { best: [], places: [], kinds: new Map(), gaps: { uncovered: 0, textless: 0, unread: 0 } };
    indexes.forEach((kind, row) => {
      if (!termsLeft[kind]) return;
      const key = phrases.length && (borrowsText ? Math.abs(keys[row]) : keys[row]), hit = hits.get(key);
      if (phrases.length && !kinds[kind][1] && key >= 0) {
        if (!covered.has(key)) found.gaps[key ? "uncovered" : "textless"] += 1;
        else if (isUnread[kind]) found.gaps.unread += 1;
      }
      if (!termsLeft[kind].every((term) => (hit && (term.isPunctuation || hit.pages.has(term))) || term.isIn?.(lines[row], texts[row]))) return;
      found[hit?.pages.has(together) ? "best" : "places"].push(places[row]);
      found.kinds.set(kinds[kind], (found.kinds.get(kinds[kind]) ?? 0) + 1);
    });
    return found;
  });
}
