// The viewer's text pane. It renders the text if the script can load it, and otherwise shows the file in a frame.

const READABLE = { ToText: "Text", ToMarkdown: "Markdown", ToHTML: "HTML", ToJSON: "JSON", ToChunks: "Chunks", ToTables: "Tables" };
const SHEETS_AT_ONCE = 40; // a longer text is rendered as it comes into sight
const pane = byId("reading");
let restingAt; // the scroll position that the script last set, so that the user's scrolling can be told apart

const remark = (...words) => element("p", { class: "quiet" }, words);
const inShard = () => remark("It is inside a shard, which a browser cannot open. ", element("kbd", {}, "pdffleet export"), " to a folder unpacks it.");

function pagesIn(label) {
  const [first, last = first] = label.split("–").map(Number);
  return label ? Array.from({ length: last - first + 1 }, (_, index) => String(first + index)) : [];
}

// Fetches an output that the summary has no copy of. That works only when a web server serves the page.
async function fetched({ operation, links }) {
  if (location.protocol === "file:" || isRemote(links[0]) || isPacked(links[0]) || operation === "ToHTML") return null;
  const read = async (link) => {
    const reply = await fetch(link);
    if (!reply.ok) throw new Error(`${nameOf(link)} could not be read.`);
    return new Uint8Array(await reply.arrayBuffer());
  };
  return { operation, starts: [], files: await Promise.all((operation === "ToTables" ? links : links.slice(0, 1)).map(read)) };
}

// Returns what to show, the pages that it has, and `turnTo(page)`.
async function readingOf(made, entry, { showsSource, query }) {
  const [link] = made.links, nothing = (...nodes) => ({ nodes, pages: [], turnTo() {} });
  if (!link) return nothing(remark("This PDF has no tables."));
  const copy = (await copyOf(made.textKey)) ?? (await fetched(made)), sheets = copy && (await sheetsOf(copy));
  const pages = [...new Set(sheets?.flatMap(({ page }) => pagesIn(page)))];
  if (made.operation === "ToHTML" && !isPacked(link)) {
    return framedHtml(link, sheets ? pages : pagesIn(job.pagesRead || !entry.pageCount ? "" : `1–${entry.pageCount}`));
  }
  if (!sheets && isPacked(link)) return nothing(inShard());
  const caution = (words) => element("p", { class: "caution" }, words);
  const whole = !pages.length && entry.pageCount > 1 && made.operation !== "ToTables" && caution("This text does not follow the page, as the summary does not know where its pages begin.");
  if (!sheets) {
    const isShown = ["ToText", "ToMarkdown", "ToJSON"].includes(made.operation); // a browser would download the others
    return isShown ? nothing(whole, framed(link, READABLE[made.operation])) : nothing(remark("The summary has no copy of it. Download it, or open this page from a web server."));
  }
  const textOnly = made.operation === "ToHTML" && caution("The file is inside a shard, so this is only its text.");
  const hasSource = Boolean(sheets[0]?.source), fill = (sheet) => (showsSource && hasSource ? element("pre", { class: "source" }, sheet.source()) : sheet.render(made.links));
  const { node, turnTo } = article(sheets, fill, query, pages.length > 1 || entry.pageCount > 1);
  return { nodes: [whole || textOnly, sheets.length ? node : remark("There is no text.")], pages, hasSource, turnTo };
}

function article(sheets, contentOf, query, namesPages) {
  const label = ({ page, title }) => [title, namesPages && page && pageLabel(page)].filter(Boolean).join(" · ");
  const sections = sheets.map((sheet) => element("section", { class: "unfilled", "data-page": sheet.page }, label(sheet) && element("header", {}, label(sheet))));
  const fill = (index) => {
    if (!sections[index]?.matches(".unfilled")) return;
    const content = element("div", {}, contentOf(sheets[index]));
    markIn(content, query);
    sections[index].append(content.childElementCount ? content : remark("There is no text."));
    sections[index].className = "";
  };
  const watcher = new IntersectionObserver((changes) => {
    for (const { target, isIntersecting } of changes) if (isIntersecting) fill(sections.indexOf(target));
  }, { root: pane, rootMargin: "200% 0px" });
  sections.forEach((section, index) => (sections.length <= SHEETS_AT_ONCE ? fill(index) : watcher.observe(section)));

  // Scrolls to the page's first hit, or else to its top. A page with no sheet leads to the next sheet.
  const turnTo = (page) => {
    const own = sheets.flatMap((sheet, index) => (pagesIn(sheet.page).includes(page) || !sheet.page ? index : []));
    const first = own[0] ?? sheets.findIndex((sheet) => parseInt(sheet.page) > page);
    for (const index of [first - 2, first - 1, ...own, first, first + 1]) fill(index);
    const section = sections.at(first), mark = own.map((index) => sections[index].querySelector("mark")).find(Boolean);
    const depthOf = (node) => node.getBoundingClientRect().top - pane.getBoundingClientRect().top - pane.clientTop + pane.scrollTop;
    if (section) pane.scrollTop = Math.max(first ? depthOf(section) : 0, mark ? depthOf(mark) - pane.clientHeight / 3 : 0);
    [restingAt, turnedTo, pane.style.overflowAnchor] = [pane.scrollTop, page, "none"];
  };
  // Keeps the chosen page in view when a figure loads or the window is resized, until the user scrolls.
  const node = element("article", {}, sections);
  let turnedTo;
  const keepPage = () => node.isConnected && turnedTo && pane.scrollTop === restingAt && turnTo(turnedTo);
  new ResizeObserver(() => requestAnimationFrame(keepPage)).observe(node);
  return { node, turnTo };
}

function framed(link, title) {
  const frame = element("iframe", { src: link, sandbox: " ", title });
  frame.loaded = new Promise((resolve) => (frame.onload = () => requestAnimationFrame(() => setTimeout(resolve))));
  return frame;
}

// Navigates only after loading, or the frame may scroll before it has its size. `replace` adds no history entry.
function framedHtml(link, pages) {
  const frame = framed(link, "HTML");
  let isAtTop = true;
  const turnTo = (page) => {
    if (!(isAtTop &&= !page || page === pages[0])) frame.loaded.then(() => frame.contentWindow?.location.replace(`${frame.src}#page-${page}`));
  };
  return { nodes: [frame], pages, turnTo };
}

// Returns the page that the user has scrolled to, which stays `current` while that shows in the pane's upper half.
function pageInSight(current) {
  if (pane.scrollTop === restingAt) return current;
  const { top, height } = pane.getBoundingClientRect();
  const pages = [...pane.querySelectorAll("section[data-page]")].flatMap((section) => {
    const box = section.getBoundingClientRect();
    return box.bottom > top + height / 8 && box.top < top + height / 2 ? pagesIn(section.dataset.page) : [];
  });
  return pages.includes(current) ? current : (pages[0] ?? current);
}
