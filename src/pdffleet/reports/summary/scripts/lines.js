// The views of the lines that were found: a list, a contact sheet, their hosts and their properties.

const LINKS_A_LINE = 3, TILE_LETTERS = 17;

const number = (count) => count.toLocaleString("en");
const classOf = (entry) => (entry.cause ? "error" : entry.warnings.length ? "ok warned" : "ok");
const fileOf = (link) => link.split("#")[0];
const nameOf = (link) => unescaped(link.replace(/\?[^#]*/, "").split("/").pop());
const viewerLink = (entry, attributes, ...children) => element("a", { ...attributes, "data-row": entry.place }, children);

// Renders a line's description as lines.py does. The viewer adds the PDF's properties.
function description(entry, isInViewer) {
  const properties = !isInViewer ? [] : [
    ["File name", entry.fileName],
    ...Object.entries(PROPERTIES).map(([name, title], index) => [title, (name === "scanned" && entry.scannedPages.replace(/^pages? /, "")) || entry.properties[index]]),
  ];
  const source = entry.link === null ? element("bdi", {}, entry.url) : element("a", { href: entry.link || entry.url }, entry.url);
  const fields = [...entry.kept.map((value, index) => [job.keptNames[index], value]), ["PDF title", entry.title], ["PDF pages", entry.pageCount > 1 && number(entry.pageCount)], ...properties]
    .filter(([, value]) => value)
    .map(([name, value]) => [element("span", {}, element("i", {}, name), " ", element("bdi", {}, value)), " "]);
  return [
    element("p", {}, element("b", {}, entry.operation || "Unknown"), ": ", source, ", ", outcome(entry, isInViewer)),
    fields.length && element("p", { class: "record" }, fields),
  ];
}

// In the list, an output's name opens the viewer: a plain web server garbles a bare text, and a shard shows nothing.
function outputLink(entry, link, isInViewer) {
  const isText = entry.operation in READABLE;
  if (!isInViewer && (isText || entry.operation === "ToImage")) return viewerLink(entry, { "data-page": pageOf(link) }, nameOf(link));
  return element("a", { href: fileOf(link), download: /\.(txt|md|jsonl?|csv)$/.test(link) && nameOf(link) }, nameOf(link));
}

function outcome(entry, isInViewer) {
  if (entry.cause) return element("span", { class: "why" }, entry.message, " ", element("code", {}, entry.cause));
  const { links } = entry.made[0];
  const pages = entry.warningPages.map((text) => text && [" ", element("span", { class: "quiet" }, text)]);
  const files = links.slice(0, LINKS_A_LINE).map((link) => [outputLink(entry, link, isInViewer), " "]);
  const more = links.length > LINKS_A_LINE && `and ${number(links.length - LINKS_A_LINE)} more`;
  return [
    element("span", { class: "made" }, links.length ? files : "no tables", more && (isInViewer ? more : viewerLink(entry, {}, more))),
    entry.warnings.map((warning, index) => [" ", element("code", { title: job.warnings[warning] }, codeOf(warning)), pages[index]]),
  ];
}

function listItem(entry, hit, query) {
  const image = entry.operation === "ToImage" && !entry.cause && entry.made[0].links[0];
  const hasPreview = image && !isPacked(image) && !isRemote(image); // the list makes no network requests
  return element(
    "li", { class: classOf(entry), "data-line": entry.line },
    element("span", { class: "number" }, String(entry.line)),
    element("div", {}, description(entry), hit ? hitsOf(entry, hit, query) : entry.snippet && element("p", { class: "snippet", dir: "auto" }, entry.snippet)),
    viewerLink(entry, { class: "open", "aria-label": `View line ${entry.line}` }, hasPreview && thumbnail(image), "View"),
  );
}

const recordOf = (entry) => entry.kept[partOf(entry.place).label] || `${entry.line} · ${nameOf(entry.url.replace(/\/+$/, ""))}`;

// Shortens a tile's label to the part that differs from `neighbours`, the adjacent labels in sorted order.
function tellingPart(record, neighbours) {
  const letters = [...record];
  const alike = (other) => [...other].findIndex((letter, index) => letter !== letters[index]);
  const from = Math.max(0, ...neighbours.map((other) => (alike(other) < 0 ? [...other].length : alike(other))));
  if (letters.length <= TILE_LETTERS) return record;
  const rest = letters.slice(from, from + TILE_LETTERS / 2).join("").match(/^.?[\p{L}\p{N}]*/u)[0];
  const end = Math.min(Math.max(from + [...rest].length, TILE_LETTERS - 1), letters.length), isCut = end < letters.length;
  const start = end < TILE_LETTERS ? 0 : end - TILE_LETTERS + (isCut ? 2 : 1);
  return `${start ? "…" : ""}${letters.slice(start, end).join("")}${isCut ? "…" : ""}`;
}

// Labels the contact sheet's tiles. Tiles whose labels would be equal also get their line number.
function labelTiles(sheet) {
  const labels = [...sheet.querySelectorAll("[data-record]")], records = [...new Set(labels.map(({ dataset }) => dataset.record))].sort();
  const parts = new Map(records.map((record, index) => [record, tellingPart(record, [records[index - 1], records[index + 1]].filter(Boolean))]));
  const uses = new Map();
  for (const { dataset } of labels) uses.set(parts.get(dataset.record), (uses.get(parts.get(dataset.record)) ?? 0) + 1);
  for (const label of labels) {
    const part = parts.get(label.dataset.record);
    label.textContent = uses.get(part) > 1 ? `${label.closest("li").dataset.line} · ${part}` : part;
  }
}

function tile(entry) {
  const image = !entry.cause && entry.made[0].links[0];
  const picture = !image ? noThumbnail(entry.cause.replaceAll("_", " ")) : isPacked(image) ? element("span", { class: "thumbnail packed" }, "In a shard") : thumbnail(image);
  const title = [`Line ${entry.line}: ${recordOf(entry)}`, entry.title, entry.url, ...entry.warnings.map(codeOf)].filter(Boolean).join("\n");
  const link = viewerLink(entry, { title }, picture, element("bdi", { "data-record": recordOf(entry) }));
  return element("li", { class: classOf(entry), "data-line": entry.line }, link);
}

function countTable(attributes, title, name, counts, changes) {
  const row = ([value, lines]) => {
    const href = addressWith({ ...changes, [name]: value, from: "" });
    return element("tr", {}, element("td", { class: "count" }, number(lines)), element("td", {}, element("a", { href }, value)));
  };
  const head = element("tr", {}, element("th", { class: "count" }, "Lines"), element("th", {}, title));
  return element("table", attributes, element("thead", {}, head), element("tbody", {}, counts.map(row)));
}

const hostTable = (hosts) => countTable({ id: "hosts" }, "Host", "host", hosts, { view: "" });

function propertyTables(counts) {
  const table = ([name, title]) => countTable({ "data-property": name }, title, name, counts[name].slice(0, SHOWN_AT_ONCE), { view: "" });
  return element("div", { id: "properties" }, Object.entries(PROPERTIES).map(table));
}
