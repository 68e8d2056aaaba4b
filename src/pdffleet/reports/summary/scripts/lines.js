// The three views of the lines that were found: a list, a contact sheet, and their hosts.

const LINKS_A_LINE = 3, TILE_LETTERS = 17;

const number = (count) => count.toLocaleString("en");
const classOf = (entry) => (entry.cause ? "error" : entry.warnings.length ? "ok warned" : "ok");
const fileOf = (link) => link.split("#")[0];
const nameOf = (link) => unescaped(link.replace(/\?[^#]*/, "").split("/").pop());
const viewerLink = (entry, attributes, ...children) => element("a", { ...attributes, "data-row": entry.place }, children);

// As lines.py draws it.
function description(entry) {
  const source = entry.link === null ? element("bdi", {}, entry.url) : element("a", { href: entry.link || entry.url }, entry.url);
  const fields = [...entry.kept.map((value, index) => [job.keptNames[index], value]), ["PDF title", entry.title], ["PDF pages", entry.pageCount > 1 && number(entry.pageCount)]]
    .filter(([, value]) => value)
    .map(([name, value]) => [element("span", {}, element("i", {}, name), " ", element("bdi", {}, value)), " "]);
  return [
    element("p", {}, element("b", {}, entry.operation || "Unknown"), ": ", source, ", ", outcome(entry)),
    fields.length && element("p", { class: "record" }, fields),
  ];
}

function outcome(entry) {
  if (entry.cause) return element("span", { class: "why" }, entry.message, " ", element("code", {}, entry.cause));
  const { links } = entry.made[0];
  const pages = entry.warningPages.map((text) => text && [" ", element("span", { class: "quiet" }, text)]);
  const files = links.slice(0, LINKS_A_LINE).map((link) => [element("a", { href: fileOf(link) }, nameOf(link)), " "]);
  return [
    element("span", { class: "made" }, files, links.length > LINKS_A_LINE && viewerLink(entry, {}, `and ${number(links.length - LINKS_A_LINE)} more`)),
    entry.warnings.map((warning, index) => [" ", element("code", { title: job.warnings[warning] }, codeOf(warning)), pages[index]]),
  ];
}

function listItem(entry) {
  const image = entry.operation === "ToImage" && !entry.cause && entry.made[0].links[0];
  const hasPreview = image && !isPacked(image) && !isRemote(image); // the list asks nothing of the network
  return element(
    "li", { class: classOf(entry), "data-line": entry.line },
    element("span", { class: "number" }, String(entry.line)),
    element("div", {}, description(entry), entry.snippet && element("p", { class: "snippet", dir: "auto" }, entry.snippet)),
    viewerLink(entry, { class: "open", "aria-label": `View line ${entry.line}` }, hasPreview && thumbnail(image), "View"),
  );
}

const recordOf = (entry) => entry.kept[partOf(entry.place).label] || `${entry.line} · ${nameOf(entry.url.replace(/\/+$/, ""))}`;

// Long identifiers differ at their ends, and titles at their starts.
function tileLabel(record) {
  if (/\s/.test(record)) return element("bdi", {}, record);
  const letters = [...record];
  return element("bdi", { class: "identifier" }, letters.length > TILE_LETTERS ? `…${letters.slice(1 - TILE_LETTERS).join("")}` : record);
}

function tile(entry) {
  const image = !entry.cause && entry.made[0].links[0];
  const picture = !image ? noThumbnail(entry.cause.replaceAll("_", " ")) : isPacked(image) ? element("span", { class: "thumbnail packed" }, "In a shard") : thumbnail(image);
  const title = [`Line ${entry.line}: ${recordOf(entry)}`, entry.title, entry.url, ...entry.warnings.map(codeOf)].filter(Boolean).join("\n");
  const link = viewerLink(entry, { title }, picture, tileLabel(recordOf(entry)));
  return element("li", { class: classOf(entry), "data-line": entry.line }, link);
}

function hostTable(hosts) {
  const row = ([host, lines]) => {
    const href = addressWith({ host, view: "", from: "" });
    return element("tr", {}, element("td", { class: "count" }, number(lines)), element("td", {}, element("a", { href }, host)));
  };
  const head = element("tr", {}, element("th", { class: "count" }, "Lines"), element("th", {}, "Host"));
  return element("table", { id: "hosts" }, element("thead", {}, head), element("tbody", {}, hosts.map(row)));
}
