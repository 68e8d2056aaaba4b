// Loads the job's data. It comes as scripts, which are all that a page opened from disk may load.
"use strict";

let job = JSON.parse(document.getElementById("state").textContent);

function load(name, version = "") {
  return new Promise((resolve, reject) => {
    const script = document.createElement("script");
    script.src = `${job.folder}${name}?${version}`;
    script.onload = script.onerror = () => {
      script.remove();
      if (script.json) resolve(script.json);
      else reject(new Error(`${decodeURIComponent(job.folder)}${name} could not be read.`));
    };
    document.head.append(script);
  }).then(JSON.parse);
}

// Returns an LRU cache of the results of `make` for the last `most` keys.
function cache(most) {
  const values = new Map();
  return (key, make) => {
    const value = values.get(key) ?? make();
    values.delete(key);
    values.set(key, value);
    if (values.size > most) values.delete(values.keys().next().value);
    value.catch?.(() => values.delete(key));
    return value;
  };
}

const recentKinds = cache(400), recentWords = cache(200), recentRows = cache(6);
const keyOf = (part) => `${part.number} ${part.version}`;
const loadPart = (what, part) => load(`${what}-${String(part.number).padStart(4, "0")}.js`, part.version);
const partOf = (place) => job.parts.find((part) => place <= part.lastPlace);
const kindsOf = (part) => recentKinds(keyOf(part), () => loadPart("kinds", part));
const wordsOf = (part) => recentWords(keyOf(part), () => loadPart("words", part));
const rowsOf = (part) => recentRows(keyOf(part), () => loadPart("rows", part));

// Decodes the arrays of Entry and OperationOutput in entries.py.
function entryOf([place, line, operation, url, link, cause, message, warnings, warningPages, pageCount, title, snippet, kept, fileName, properties, scannedPages, made]) {
  made = made.map(([operation, links, textKey]) => ({ operation, links, textKey }));
  return { place, line, operation, url, link, cause, message, warnings, warningPages, pageCount, title, snippet, kept, fileName, properties, scannedPages, made };
}

// Yields `work(item)` for each item in order, with the next few already under way.
async function* readingAhead(items, work) {
  const started = [];
  for (const item of items) {
    started.push(work(item));
    started.at(-1).catch(() => {}); // the error is thrown when this item is awaited
    if (started.length > 3) yield await started.shift();
  }
  yield* started;
}

// Yields the entries at these list positions, in batches that are ascending and within one part.
function entriesAt(places) {
  const runs = [];
  places.filter(partOf).forEach((place, index, all) => {
    if (partOf(place) !== runs.at(-1)?.part || place < all[index - 1]) runs.push({ part: partOf(place), wanted: new Set() });
    runs.at(-1).wanted.add(place);
  });
  return readingAhead(runs, async ({ part, wanted }) => (await rowsOf(part)).filter(([place]) => wanted.has(place)).map(entryOf));
}
