// Finds words and phrases in the whole text, by the index that texts/index.py writes.

const UNSPACED = /[\u0e00-\u109f\u1780-\u17ff\u3005-\u312f\u3400-\u9fff\u{20000}-\u{3ffff}]/u;
const spellings = new Map([..."⁰¹²³⁴⁵⁶⁷⁸⁹™"].map((character) => [character, " "]));
const recentHeads = cache(1000), recentIndexFiles = cache(150), recentCopies = cache(8), recentCatalogues = cache(1);

// Returns a character's normalised form in the index.
function spelled(character) {
  const part = (one) => (!/[\p{L}\p{M}\p{N}]/u.test(one) ? (/\p{Cf}/u.test(one) ? "" : " ") : UNSPACED.test(one) ? ` ${one} ` : one);
  if (!spellings.has(character)) spellings.set(character, [...folded(character)].map(part).join(""));
  return spellings.get(character);
}

// Returns each word in its normalised form, with its start and end in the text.
function wordsIn(text) {
  const words = [];
  let start = 0, open = null;
  for (const character of text) {
    const end = start + character.length;
    for (const letter of spelled(character)) {
      if (letter === " ") open = null;
      else if (open) open.word += letter;
      else words.push((open = { word: letter, start, end }));
    }
    if (open) open.end = end;
    start = end;
  }
  return words;
}

// Returns a string with one character per UTF-8 byte, so that words sort as they do in the index.
const asBytes = (word) => String.fromCharCode(...new TextEncoder().encode(word));

async function unpacked(base64) {
  const bytes = Uint8Array.fromBase64?.(base64) ?? Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));
  return new Uint8Array(await new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer());
}

// Loads a segment's Head (see texts/segment.py). The text of an unreadable segment counts as not searched.
function headOf(name) {
  const read = async () => {
    const { documents, firstWords } = await load(`segment-${name}.js`);
    const named = ([keys, copyFile, pages, starts]) => ({ keys, pages, starts, copies: `copies-${name}-${copyFile}.js` });
    return { name, firstWords, documents: documents.map(named) };
  };
  return recentHeads(name, read).catch(() => ({ name, firstWords: [], documents: [] }));
}

// Returns a map of every indexed document, by the keys of its texts.
function documentsByKey() {
  return recentCatalogues(String(job.segments), async () => {
    const documents = (await Promise.all(job.segments.map(headOf))).flatMap((head) => head.documents);
    return new Map(documents.flatMap((one) => one.keys.map((key) => [key, one])));
  });
}

// Returns the summary's copy of a text, or null if it has none.
async function copyOf(key) {
  const name = (await documentsByKey()).get(key)?.copies;
  if (!name) return null;
  const [operation, starts, files] = (await recentCopies(name, () => load(name)))[key];
  return { operation, starts, files: await Promise.all(files.map(unpacked)) };
}

async function readIndexFile(name) {
  const [spelt, planes] = await Promise.all((await load(name)).map(unpacked));
  const size = planes.length / 4, numbers = new Uint32Array(size);
  for (let at = 0, number = 0; at < size; at++) {
    numbers[at] = number ^= planes[at] | (planes[size + at] << 8) | (planes[2 * size + at] << 16) | (planes[3 * size + at] << 24);
  }
  const words = new TextDecoder().decode(spelt).split(" "), starts = new Uint32Array(words.length + 1).fill(words.length);
  for (let index = 0; index < words.length; index++) starts[index + 1] = starts[index] + numbers[index];
  return { words, positionsAt: (index) => numbers.subarray(starts[index], starts[index + 1]) };
}

// Returns a word's sorted positions in a segment; with `isPrefix`, those of every word that starts with it.
async function positionsOf(head, word, isPrefix) {
  const bytes = asBytes(word), home = head.firstWords.findLastIndex((first) => first <= bytes), lists = [];
  const names = head.firstWords.flatMap((first, file) => (file === home || (isPrefix && first.startsWith(bytes)) ? `index-${head.name}-${file}.js` : []));
  for (const { words, positionsAt } of await Promise.all(names.map((name) => recentIndexFiles(name, () => readIndexFile(name))))) {
    const first = isPrefix ? words.findIndex((other) => other.startsWith(word)) : words.indexOf(word);
    for (let index = first; isPrefix ? words[index]?.startsWith(word) : words[index] === word; index++) lists.push(positionsAt(index));
  }
  if (lists.length === 1) return lists[0];
  const all = new Uint32Array(lists.reduce((size, list) => size + list.length, 0));
  lists.reduce((start, list) => (all.set(list, start), start + list.length), 0);
  return all.sort();
}

async function phrasePositions(head, { words, isPrefix }) {
  const lists = await Promise.all(words.map((word, index) => positionsOf(head, word, isPrefix && index === words.length - 1)));
  if (lists.length === 1) return lists[0];
  const [rarest, ...others] = [...lists.keys()].sort((one, other) => lists[one].length - lists[other].length);
  let starts = Array.from(lists[rarest], (position) => position - rarest);
  for (const distance of others) {
    const list = lists[distance];
    let at = 0;
    starts = starts.filter((start) => {
      while (at < list.length && list[at] < start + distance) at++;
      return list[at] === start + distance;
    });
  }
  return starts;
}

// Yields each document that has one of these positions, with the indexes of its pages that do.
function* pagesWith(head, positions) {
  let at = 0;
  const documents = head.documents.filter(({ starts }) => starts.length);
  for (const [index, one] of documents.entries()) {
    const pages = [], last = documents[index + 1]?.starts[0] ?? Infinity;
    one.starts.forEach((_, page) => {
      const end = one.starts[page + 1] ?? last, before = at;
      while (at < positions.length && positions[at] < end) at++;
      if (at > before) pages.push(page);
    });
    if (pages.length) yield [one, pages];
  }
}

// Searches every segment. `hits` maps a text's key to its document and each phrase's pages. `covered` has the keys
// searched.
async function searchText(phrases, isWanted) {
  const hits = new Map(), covered = new Set();
  const searchSegment = async (name) => {
    const head = await headOf(name);
    return { head, lists: await Promise.all(phrases.map((phrase) => phrasePositions(head, phrase))).catch(() => null) };
  };
  for await (const { head, lists } of readingAhead(job.segments, searchSegment)) {
    if (!isWanted()) break;
    for (const { keys } of lists ? head.documents : []) for (const key of keys) covered.add(key);
    for (const [index, positions] of lists?.entries() ?? []) {
      for (const [source, pages] of pagesWith(head, positions)) {
        const hit = hits.get(source.keys[0]) ?? { source, pages: new Map() };
        hit.pages.set(phrases[index], pages);
        for (const key of source.keys) hits.set(key, hit);
      }
    }
  }
  return { hits, covered };
}
