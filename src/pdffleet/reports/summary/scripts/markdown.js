// Renders Markdown as elements. It comes from untrusted PDFs, so only the tags and attributes listed here are kept.

const PLAIN_TAGS = new Set("p br hr em strong b i s del sub sup code pre blockquote ul ol li table thead tbody tr th td span bdi bdo".split(" "));
const PLAIN_ATTRIBUTES = ["colspan", "rowspan", "start", "dir"];
const OTHER_TAG = new RegExp(`<(?!!--|/?(?:${[...PLAIN_TAGS].join("|")}|a|tex-inline|tex-display)(?: (?!on)[a-z-]+="[^"<>]*")*>)`, "g"); // it is shown as text
const INLINE_FORMULA = /\$(?=\S)((?:\\.|[^\\$\n])+?)(?<=\S)\$(?!\d)/y;
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/g;
const recentParser = cache(1);
let parser;

const loadRenderers = () => recentParser("", async () => (await load("renderers.js", job.version), (parser = newParser())));

// Returns the direction of most of the letters, since an Arabic paragraph may begin with a Latin word.
function directionOf(text) {
  return 2 * (text.match(RIGHT_TO_LEFT)?.length ?? 0) > (text.match(/\p{L}/gu)?.length ?? 0) ? "rtl" : "ltr";
}

// Returns a parser for GitHub's dialect, as ToMarkdown writes it. A footnote stays on its page.
function newParser() {
  const made = markdownit({ html: true }).disable("reference"), { escapeHtml } = made.utils;
  const inline = (pattern, html) => (state, isSilent) => {
    pattern.lastIndex = state.pos;
    const match = pattern.exec(state.src);
    if (!match || pattern.lastIndex > state.posMax) return false;
    if (!isSilent) state.push("html_inline", "", 0).content = html(escapeHtml(match[1]));
    state.pos += match[0].length;
    return true;
  };
  made.inline.ruler.before("link", "formula", inline(INLINE_FORMULA, (latex) => `<tex-inline>${latex}</tex-inline>`));
  made.inline.ruler.before("link", "footnote", inline(/\[\^([^\]\s]+)\](?:(?<=^\[\^[^\]]+\]):)?/y, (label) => `<sup>${label}</sup>`));
  made.block.ruler.before("fence", "display", (state, first, last, isSilent) => {
    const line = (index) => state.src.slice(state.bMarks[index] + state.tShift[index], state.eMarks[index]).trim();
    let end = first + 1;
    if (line(first) !== "$$") return false;
    while (end < last && line(end) !== "$$") end++;
    if (end === last || isSilent) return end < last;
    state.push("html_inline", "", 0).content = `<tex-display>${escapeHtml(state.getLines(first + 1, end, state.blkIndent))}</tex-display>`;
    state.line = end + 1;
    return true;
  }, { alt: ["paragraph"] });
  const inCell = new RegExp(INLINE_FORMULA.source.replace("[^", "[^<"), "g");
  made.renderer.rules.html_block = (tokens, index) => tokens[index].content.replace(OTHER_TAG, "&lt;").replace(inCell, "<tex-inline>$1</tex-inline>");
  made.renderer.rules.html_inline = (tokens, index) => tokens[index].content.replace(OTHER_TAG, "&lt;");
  return made;
}

// Wraps content that may be too wide for the pane, so that it scrolls separately, also by keyboard.
const wide = (child) => element("div", { class: "wide", tabindex: "0" }, child);

function formula(latex, displayMode) {
  const node = element("span", {});
  try {
    temml.render(latex, node, { displayMode, throwOnError: true, maxSize: [20, 200] });
  } catch {
    node.replaceChildren(element("code", {}, latex));
  }
  return displayMode ? wide(node) : node;
}

// Renders a figure if it is among `links`, the line's outputs. No other address is ever loaded.
function figure(name, caption, links) {
  const link = name && links.find((other) => nameOf(other).split("#").pop() === unescaped(name));
  if (link && !isPacked(link)) return element("img", { src: link, alt: caption || "Figure", loading: "lazy" });
  return element("span", { class: "absent", "data-label": link ? "A figure, which is inside a shard" : "A picture" });
}

function cleaned(node, links) {
  if (node.nodeType === Node.TEXT_NODE) return node.data;
  if (node.nodeType === Node.COMMENT_NODE) return node.data === " picture " && figure();
  const tag = node.localName, attribute = (name) => node.getAttribute(name) ?? "";
  if (tag.startsWith("tex-")) return formula(node.textContent, tag === "tex-display");
  if (tag === "img") return figure(attribute("src"), attribute("alt"), links);
  const children = [...node.childNodes].flatMap((child) => cleaned(child, links));
  if (tag === "a" && /^(https?|ftp|mailto):/i.test(attribute("href"))) return element("a", { href: attribute("href"), target: "_blank" }, children);
  if (/^h[1-6]$/.test(tag)) return heading(Number(tag[1]), children, node.textContent);
  if (!PLAIN_TAGS.has(tag)) return children;
  const attributes = Object.fromEntries(PLAIN_ATTRIBUTES.map((name) => [name, attribute(name)]));
  if (node.matches("p, li, ul, ol, table")) attributes.dir ||= directionOf(node.textContent);
  const copy = element(tag, attributes, children);
  return tag === "table" ? wide(copy) : tag === "br" ? [copy, "\n"] : copy;
}

// Headings move down two levels, since the summary itself uses h1 and h2.
const heading = (level, children, text) => element(`h${Math.min(level + 2, 6)}`, { dir: directionOf(text) }, children);

function renderedMarkdown(source, links) {
  const inert = document.createElement("template"); // in which nothing runs or loads
  inert.innerHTML = parser.render(source);
  return [...inert.content.childNodes].flatMap((node) => cleaned(node, links));
}
