// Splits an output into sheets (pages, chunks or tables), as texts/pages.py does. A sheet has a `page`, empty if
// unknown, and `render(links)`. Unless it is plain text, it also has `source()`.

const decoded = (bytes) => new TextDecoder().decode(bytes);
const inPairs = (items) => Array.from({ length: items.length / 2 }, (_, index) => items.slice(2 * index, 2 * index + 2));
const indented = (value) => JSON.stringify(value, null, 2).replace(/\[\n[-\d\s.,e]+\n *\]/g, (numbers) => `[${JSON.parse(numbers).join(", ")}]`);

function plainSheet(page, text) {
  const paragraph = (words) => element("p", { class: "plain", dir: directionOf(words) }, words.replace(/^\n+|\n+$/g, ""));
  return { page, render: () => text.split(/\n{2,}|\f/).filter((words) => words.trim()).map(paragraph) };
}

function markedPages(bytes, starts) {
  const [unmarked, ...marked] = decoded(bytes).split(/<!-- page (\d+) -->\n/);
  return [...(unmarked.trim() || !marked.length ? [[String(starts[0]?.[0] ?? ""), unmarked]] : []), ...inPairs(marked)];
}

const grid = (rows) => wide(element("table", {}, element("tbody", {}, rows.map((cells) => element("tr", {}, cells)))));

function renderedBlock(block, links) {
  const { kind, text } = block, inside = ({ blocks }) => blocks.flatMap((inner) => renderedBlock(inner, links));
  const paragraph = (words) => words && element("p", { class: "plain", dir: directionOf(words) }, words);
  if (block.latex) return formula(block.latex, true);
  if (kind === "heading") return heading(block.level, text, text);
  if (kind === "code") return element("pre", {}, text);
  if (block.items) return block.items.map((item) => element("div", { class: "item" }, element("p", {}, item.label), element("div", {}, inside(item))));
  if (block.cells) {
    const rows = Array.from({ length: block.rows }, () => []);
    for (const cell of block.cells) rows[cell.row].push(element(cell.header ? "th" : "td", { colspan: cell.column_span, rowspan: cell.row_span }, inside(cell)));
    return grid(rows);
  }
  return ["alt" in block && figure(block.file, block.alt, links), paragraph(text)];
}

function rowsOfCsv(text) {
  const rows = [[]];
  for (const [, quoted, bare, end] of text.replace(/\r?\n$/, "").matchAll(/(?:"((?:[^"]|"")*)"|([^,\r\n]*))(,|\r?\n|$)/g)) {
    rows.at(-1).push(quoted?.replaceAll('""', '"') ?? bare);
    if (!end) break;
    if (end !== ",") rows.push([]);
  }
  return rows;
}

const SHEETS = {
  ToText([bytes], starts) {
    if (!starts.length) return [plainSheet("", decoded(bytes))];
    return starts.map(([page, start], index) => plainSheet(String(page), decoded(bytes.subarray(start, starts[index + 1]?.[1]))));
  },
  ToHTML: ([bytes]) => markedPages(bytes, []).map(([page, text]) => plainSheet(page, text)), // its copy is plain text
  ToMarkdown: ([bytes], starts) => markedPages(bytes, starts).map(([page, text]) => ({ page, source: () => text.trim(), render: (links) => renderedMarkdown(text, links) })),
  ToJSON([bytes]) {
    const { pages, ...opening } = JSON.parse(decoded(bytes));
    return pages.map((page, index) => ({
      page: String(page.number),
      source: () => (index ? [page] : [opening, page]).map(indented).join("\n"),
      render: (links) => page.blocks.flatMap((block) => renderedBlock(block, links)),
    }));
  },
  ToChunks: ([bytes]) => decoded(bytes).split("\n").filter(Boolean).map((line) => JSON.parse(line)).map((chunk, index) => {
    const pages = chunk.places.map(({ page }) => page), ends = pages.length ? [Math.min(...pages), Math.max(...pages)] : [];
    const title = [`Chunk ${index + 1}`, chunk.kind, chunk.headings.join(" › ")].filter(Boolean).join(" · ");
    return { page: [...new Set(ends)].join("–"), title, source: () => indented(chunk), render: (links) => renderedMarkdown(chunk.text, links) };
  }),
  ToTables: (files) => files.map(decoded).map((text, index) => ({
    page: "", title: `Table ${index + 1}`, source: () => text,
    render: () => grid(rowsOfCsv(text).map((row) => row.map((cell) => element("td", { class: "plain", dir: "auto" }, cell)))),
  })),
};

async function sheetsOf({ operation, files, starts }) {
  if (["ToMarkdown", "ToChunks", "ToJSON"].includes(operation)) await loadRenderers();
  return SHEETS[operation](files, starts);
}
