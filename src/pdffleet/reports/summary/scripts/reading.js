// The viewer's text: set for reading where the script can have it, and otherwise the file itself in a frame.

const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/g;
const PAGE_MARK = /^<!-- page (\d+) -->$/;
const READABLE = { ToText: "Text", ToMarkdown: "Markdown", ToHTML: "HTML", ToJSON: "JSON" };

const remark = (...words) => element("p", { class: "quiet" }, words);
const inShard = () => remark("It is inside a shard, which a browser cannot open. ", element("kbd", {}, "pdffleet export"), " to a folder unpacks it.");

// By most of its letters, since an Arabic paragraph may well begin with a Latin word.
function directionOf(text) {
  return 2 * (text.match(RIGHT_TO_LEFT)?.length ?? 0) > (text.match(/\p{L}/gu)?.length ?? 0) ? "rtl" : "ltr";
}

function article(text, operation, pages) {
  const label = (page) => page && element("h3", { "data-page": page }, `Page ${page}`);
  const paragraph = (words) => {
    const isMarkdown = operation === "ToMarkdown", mark = isMarkdown && words.match(PAGE_MARK);
    const kind = isMarkdown && (/^#+ /.test(words) ? "heading" : /^(\||<table)/.test(words) && "table");
    return mark ? label(mark[1]) : element("p", { class: kind, dir: directionOf(words), tabindex: kind === "table" && "0" }, words);
  };
  const paragraphs = (page) => page.split(/\n{2,}/).filter((words) => words.trim()).map((words) => paragraph(words.replace(/^\n|\n$/g, "")));
  const sheets = text.replace(/\f\s*$/, "").split("\f"), areKnown = sheets.length > 1 && sheets.length === pages.length;
  return element("article", {}, sheets.map((sheet, index) => [areKnown && label(pages[index]), paragraphs(sheet)]));
}

async function textOf({ operation, links: [link], textCopy }, entry) {
  const copy = textCopy && (await textAt(textCopy, partOf(entry.place)));
  if (typeof copy === "string") return copy;
  const isServed = location.protocol !== "file:" && !isRemote(link) && !isPacked(link);
  const reply = isServed && operation !== "ToHTML" && (await fetch(link));
  if (reply && !reply.ok) throw new Error(`${nameOf(link)} could not be read.`);
  return reply ? reply.text() : null;
}

async function readingOf(made, entry, pages) {
  const [link] = made.links, text = await textOf(made, entry);
  if (text !== null) return text.trim() ? article(text, made.operation, pages) : remark("There is no text.");
  return isPacked(link) ? inShard() : framed(link, READABLE[made.operation]);
}

function framed(link, title) {
  const frame = element("iframe", { src: link, sandbox: " ", title });
  frame.loaded = new Promise((resolve) => (frame.onload = () => requestAnimationFrame(() => setTimeout(resolve))));
  return frame;
}

// Where it cannot follow the image from page to page, it must not pass for that page's text.
function cautionFor(reading, pages) {
  if (pages.length < 2 || !reading.matches("article, iframe:not([title=HTML])") || reading.querySelector("[data-page]")) return "";
  const remedy = reading.matches("article") && [" Text that is made with ", element("kbd", {}, "--page-marks"), " does."];
  return element("p", { class: "caution" }, "This is the whole document, and does not follow the page.", remedy);
}

function turnReadingTo(page) {
  const pane = byId("reading"), frame = pane.querySelector("iframe[title=HTML]");
  const label = pane.querySelector(`[data-page="${page}"]`);
  if (label) pane.scrollTop = label.offsetTop;
  // A frame that is born with its page in its address may scroll before it has its size. `replace` is no step for Back.
  frame?.loaded.then(() => frame.contentWindow?.location.replace(`${frame.src}#page-${page}`));
}
