// Shows search hits: as quotes under a line in the list, and as highlights in the viewer.

const QUOTED_PAGES = 3, LINKED_PAGES = 30, LETTERS_BEFORE = 60, LETTERS_AFTER = 140, QUOTES_AT_ONCE = 4;
const BLOCKS = "p, li, td, th, pre, h3, h4, h5, h6, math *, div, section";
const recentSheets = cache(8);

const pageLabel = (page) => (!page ? "In the text" : `${page.includes("–") ? "Pages" : "Page"} ${page}`);
const firstPage = (page) => page.split("–")[0];

// Returns an element's text, and each node's offset in it. As in the index, a list item's number is a word,
// and a footnote mark is not.
function flattened(root) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT), nodes = [], numbered = new Set();
  let text = "", block;
  for (let node; (node = walker.nextNode()); ) {
    const parent = node.parentElement, isMark = parent.closest("sup") && /^[\d-]+$/.test(node.data);
    if (isMark || block !== (block = parent.closest(BLOCKS))) text += " ";
    if (isMark) continue;
    const item = node.data.trim() && parent.closest("ol > li");
    if (item && !numbered.has(item)) text += `${item.parentElement.start + [...item.parentElement.children].indexOf(item)}. `;
    numbered.add(item);
    nodes.push({ node, start: text.length });
    text += node.data;
  }
  return { text, nodes };
}

// Returns the [start, end] of each match in order: of all the words together if the text has that, else of each term,
// and else of a phrase's beginning that runs on to the next page.
function spansIn(text, { phrases, together }) {
  const words = wordsIn(text);
  const spans = (phrase, mayRunOn) => words.flatMap(({ start }, first) => {
    const fitsAt = (word, index) => {
      const other = words[first + index]?.word;
      return other === undefined ? mayRunOn : phrase.isPrefix && index === phrase.words.length - 1 ? other.startsWith(word) : other === word;
    };
    return phrase.words.every(fitsAt) ? [[start, (words[first + phrase.words.length - 1] ?? words.at(-1)).end]] : [];
  });
  const choices = [() => (together ? spans(together) : []), () => phrases.flatMap((phrase) => spans(phrase)), () => phrases.flatMap((phrase) => spans(phrase, true))];
  const found = choices.reduce((first, choice) => (first.length ? first : choice()), []).sort((one, other) => one[0] - other[0]);
  let end = 0;
  return found.filter((span) => span[0] >= end && (end = span[1]));
}

function markIn(root, query) {
  if (!query.phrases.length) return;
  const { text, nodes } = flattened(root), spans = spansIn(text, query).reverse(); // so that a split moves no other
  for (const { node, start } of nodes.filter(({ node }) => node.data.trim() && !node.parentElement.closest("math"))) {
    for (const [from, to] of spans.filter((span) => span[0] < start + node.length && span[1] > start)) {
      const range = new Range();
      range.setStart(node, Math.max(from - start, 0));
      range.setEnd(node, Math.min(to - start, node.length));
      range.surroundContents(element("mark", {}));
    }
  }
}

// Returns a quote around the page's best match, which is the one with the most terms near it.
async function quoteOf({ source }, page, query) {
  const [key] = source.keys, sheets = await recentSheets(key, async () => sheetsOf(await copyOf(key)));
  const rendered = element("div", {}, sheets.filter((sheet) => sheet.page === page).map((sheet) => sheet.render([])));
  const text = flattened(rendered).text.replace(/(?:\.\s*){4,}/g, " … ").replace(/\s+/g, " ").trim(), spans = spansIn(text, query);
  const near = ([start]) => spans.filter((span) => span[0] >= start && span[0] < start + LETTERS_AFTER);
  const variety = (span) => new Set(near(span).map((other) => folded(text.slice(...other)))).size;
  const best = spans.slice(0, 200).reduce((one, other) => (variety(other) > variety(one) ? other : one), spans[0] ?? [0, 0]);
  const before = text.slice(Math.max(best[0] - LETTERS_BEFORE, 0), best[0]), parts = [best[0] > LETTERS_BEFORE ? `…${before.replace(/^\S{0,20} |^\p{Cs}/u, "")}` : before];
  let at = best[0];
  for (const [start, end] of near(best)) parts.push(text.slice(at, start), element("mark", {}, text.slice(start, (at = end))));
  const end = Math.max(best[0] + LETTERS_AFTER, at + 20), after = text.slice(at, end);
  return element("bdi", { dir: directionOf(text) }, parts, end < text.length ? `${after.replace(/ \S{0,20}$|\p{Cs}$/u, "")}…` : after);
}

const whenQuoteInSight = lazily(QUOTES_AT_ONCE);

// Returns the pages that have the whole phrase, or else the matching pages, those with the most terms first.
function bestPages({ source, pages }, { together }) {
  const counts = new Map();
  for (const index of pages.get(together) ?? [...pages.values()].flat()) counts.set(index, (counts.get(index) ?? 0) + 1);
  const ranked = [...counts].sort((one, other) => other[1] - one[1] || one[0] - other[0]);
  return [...new Set(ranked.map(([index]) => source.pages[index]))];
}

function hitsOf(entry, hit, query) {
  const pages = bestPages(hit, query), inOrder = (some) => some.sort((one, other) => parseInt(one) - parseInt(other));
  const quote = (page) => {
    const words = element("span", {});
    whenQuoteInSight(words, async () => words.append(await quoteOf(hit, page, query).catch((error) => error.message)));
    return element("p", { class: "hit" }, viewerLink(entry, { "data-page": firstPage(page) }, element("b", {}, pageLabel(page)), " ", words));
  };
  const others = inOrder(pages.slice(QUOTED_PAGES)), more = others.length - LINKED_PAGES;
  const links = others.slice(0, LINKED_PAGES).map((page, index) => [index && ", ", viewerLink(entry, { "data-page": firstPage(page), "aria-label": pageLabel(page) }, page)]);
  const rest = others.length && element("p", { class: "snippet" }, `Also on page${others.length > 1 ? "s" : ""} `, links, more > 0 && ` and ${number(more)} more`);
  return [...inOrder(pages.slice(0, QUOTED_PAGES)).map(quote), rest];
}

// Returns a note on the text that the search did not cover. The arguments are counts of lines.
function coverageOf({ uncovered, textless, unread }) {
  const lines = (count, one, several) => `${number(count)} ${count === 1 ? `line ${one}` : `lines ${several}`}`;
  const why = job.state === "running" ? "Text is added while the job runs." : "The summary covers the first gigabyte of text on its own disk, and no output over 64 MB.";
  return [
    uncovered && `The text of ${lines(uncovered, "was", "was")} not searched. ${job.state === "stopped" ? "It is added when the job goes on." : why}`,
    textless && `${lines(textless, "has", "have")} no text to search: that takes ToText, ToMarkdown, ToHTML, ToJSON or ToChunks.`,
    unread && `${lines(unread, "has", "have")} pages whose text is missing or garbled, such as scans.`,
    job.pagesRead && `Only the pages of --pages ${job.pagesRead} were searched.`,
  ].filter(Boolean).join(" ");
}
