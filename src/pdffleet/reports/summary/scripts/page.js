// Shows the view that the URL describes, and updates the page when its job changes.

const SHOWN_AT_ONCE = 500, TYPING_MS = 200, POLL_MS = 2000, SILENCE_MS = 120_000;
const VIEWS = { "": "List", sheet: "Contact sheet", hosts: "Hosts", properties: "Properties" };
const finder = byId("finder"), filters = byId("filters"), results = byId("results");
let found = {}; // the latest search of the whole job
let drawn = {}; // the results on the page
let lastViewed; // the line that gets the focus when the viewer closes
let typing;

const isFiltered = (view) => view.view || FILTERS.some((name) => view[name]);
const filtersOf = (view) => JSON.stringify([FILTERS.map((name) => view[name]), view.view]);

// Replaces a node's children, and gives the focus back to the link that had it.
function refill(node, ...children) {
  const href = node.contains(document.activeElement) && document.activeElement.getAttribute("href");
  const index = [...node.querySelectorAll("a")].indexOf(document.activeElement);
  node.replaceChildren(...children.filter(Boolean));
  const links = [...node.querySelectorAll("a")];
  if (href) (links.find((link) => link.getAttribute("href") === href) ?? links[index] ?? byId("heading")).focus({ preventScroll: true });
}

function showControls(view) {
  for (const field of document.querySelectorAll("input[name], select[name]")) if (!typing && field.value !== view[field.name]) field.value = view[field.name];
  const tab = ([name, label]) => element("a", { href: addressWith({ view: name, from: "" }), "aria-current": name === view.view && "true" }, label);
  const chip = (name) => {
    const label = [PROPERTIES[name], view[name]].filter(Boolean).join(": ");
    return element("a", { href: addressWith({ [name]: "", from: "" }), "aria-label": `${label}: remove this filter` }, `${label} ×`);
  };
  refill(byId("views"), ...Object.entries(VIEWS).map(tab));
  refill(byId("chips"), ...["cause", "host", "warning", ...Object.keys(PROPERTIES)].filter((name) => view[name]).map(chip));
}

const add = (counts, key, count) => counts.set(key, (counts.get(key) ?? 0) + count);
const largestFirst = (counts) => [...counts].sort((one, other) => other[1] - one[1]);

// Searches the whole job. Returns null if a later search has replaced this one.
async function searchAll(view, isWanted) {
  const query = queryIn(view.search), phrases = [...query.phrases, query.together].filter(Boolean);
  const text = phrases.length ? searchText(phrases, isWanted) : { hits: new Map() };
  const best = [], places = [], hosts = new Map(), gaps = new Map(), properties = Object.keys(PROPERTIES).map((name) => [name, new Map()]);
  let count = 0;
  for await (const part of matches(view, query, text)) {
    if (!isWanted()) return null;
    best.push(...part.best);
    places.push(...part.places);
    for (const [name, lines] of Object.entries(part.gaps)) add(gaps, name, lines);
    for (const [[, , host, values], lines] of part.kinds) {
      if (view.view === "hosts") add(hosts, host || NO_HOST, lines);
      if (view.view === "properties") properties.forEach(([, counts], index) => add(counts, values[index] || UNKNOWN, lines));
    }
    if (results.ariaBusy && ++count % 20 === 0) byId("shown").value = `Searching: ${Math.round((100 * count) / job.parts.length)}%`;
  }
  const { hits } = await text, order = best.length && places.length && `The first ${best.length === 1 ? "line has" : `${number(best.length)} lines have`} these words together.`;
  const hitOf = (entry) => !entry.cause && entry.made.map(({ textKey }) => hits.get(textKey)).find(Boolean);
  return {
    places: best.length ? best.concat(places) : places, query, hitOf, hosts: largestFirst(hosts),
    properties: Object.fromEntries(properties.map(([name, counts]) => [name, largestFirst(counts)])),
    note: phrases.length ? [order, coverageOf(Object.fromEntries(gaps))].filter(Boolean).join(" ") : "",
  };
}

// With no filter, the first lines need not wait for the count of all of them.
const everyLine = () => ({ places: Array.from({ length: job.total }, (_, index) => index + 1), query: queryIn(""), hitOf() {}, note: "" });

function search(view) {
  const key = filtersOf(view) + job.parts.map(keyOf) + job.segments;
  if (found.key !== key) {
    found = { key };
    found.result = !isFiltered(view) && job.listed === job.total ? everyLine() : searchAll(view, () => found.key === key);
  }
  return found.result;
}

// Returns the items that the pager steps through.
const itemsOf = (view, result) => ({ hosts: result.hosts, properties: [] })[view.view] ?? result.places;

function showCount(view, result, from) {
  const { places, hosts, note } = result, count = itemsOf(view, result).length, to = Math.min(from + SHOWN_AT_ONCE, count);
  const ofHosts = view.view === "hosts" ? `, on ${number(hosts.length)} host${hosts.length === 1 ? "" : "s"}` : "";
  const unlisted = job.listed < job.total ? `; ${number(job.total - job.listed)} not listed yet` : "";
  const text = `${number(places.length)} of ${number(job.total)}${ofHosts}${unlisted}`;
  if (byId("shown").value !== text) byId("shown").value = text;
  if (byId("coverage").textContent !== note) byId("coverage").textContent = note;
  const step = (label, start) => element("a", { href: addressWith({ ...IN_VIEWER, from: start }) }, label);
  const last = count - 1 - ((count - 1) % SHOWN_AT_ONCE);
  byId("pager").hidden = count <= SHOWN_AT_ONCE;
  refill(
    byId("pager"), from && step("First", 0), from && step("Previous", from - SHOWN_AT_ONCE),
    `${number(from + 1)} to ${number(to)} of ${number(count)}`, to < count && step("Next", to), to < count && step("Last", last),
  );
}

// Yields after each part. Lines that are on the page already stay as they are, with their pictures and the focus.
async function* showLines(view, places, { query, hitOf }) {
  const [id, itemOf] = view.view === "sheet" ? ["sheet", tile] : ["lines", listItem];
  const earlier = drawn.id === id ? drawn.items : new Map(), items = new Map();
  let list = drawn.id === id && results.firstChild;
  for await (const entries of entriesAt(places)) {
    yield;
    if (!list) results.replaceChildren((list = element("ol", { id })));
    for (const entry of entries) {
      const hit = hitOf(entry), key = JSON.stringify({ ...entry, made: entry.made[0]?.links[0], search: hit && view.search });
      const item = earlier.get(key) ?? itemOf(entry, hit, query);
      const next = list.children[items.size];
      if (next !== item) list.insertBefore(item, next ?? null);
      items.set(key, item);
    }
    if (results.ariaBusy) while (list.children.length > items.size) list.lastChild.remove();
    results.ariaBusy = null;
    Object.assign(drawn, { id, items: new Map([...earlier, ...items]) });
    linkToViewer();
    labelTiles(list);
  }
  while (list.children?.length > items.size) list.lastChild.remove();
  drawn.items = items;
}

function linkToViewer() {
  const address = addressWith(IN_VIEWER);
  for (const link of results.querySelectorAll("[data-row]")) {
    const { row, page } = link.dataset;
    link.setAttribute("href", `${address}&row=${row}${page ? `&page=${page}` : ""}`);
  }
}

async function showResults(view, result, from) {
  const key = found.key + from, shown = itemsOf(view, result).slice(from, from + SHOWN_AT_ONCE);
  const table = result.places.length && { hosts: () => hostTable(shown), properties: () => propertyTables(result.properties) }[view.view];
  if (drawn.key === key) return drawn.done;
  drawn.key = key;
  if (shown.length && !table) {
    const draw = async () => {
      for await (const _ of showLines(view, shown, result)) if (drawn.key !== key) return;
    };
    return (drawn.done = draw());
  }
  const nothing = !job.listed ? "No line is listed yet." : view.view === "sheet" ? "No ToImage line matches." : "No line matches.";
  refill(results, table ? table() : remark(nothing));
  drawn = { key };
}

async function show() {
  const view = currentView(), address = location.hash;
  lastViewed = viewed.place ?? lastViewed;
  showControls(view);
  if (!view.row) closeViewer();
  if (!found.key?.startsWith(filtersOf(view))) results.ariaBusy = "true";
  const result = await search(view);
  if (!result || address !== location.hash) return;
  const items = itemsOf(view, result), index = items.indexOf(Number(view.row));
  const wanted = Math.max(0, Math.min(Number(view.from) || 0, items.length - 1)), from = wanted - (wanted % SHOWN_AT_ONCE);
  if (index >= 0 && index - (index % SHOWN_AT_ONCE) !== from) {
    return go({ from: index - (index % SHOWN_AT_ONCE) }, { replace: true }); // the list follows the viewer
  }
  results.classList.toggle("is-filtered", Boolean(location.hash));
  showCount(view, result, from);
  await Promise.all([view.row && showViewer(view, result), showResults(view, result, from)]);
  if (address !== location.hash) return;
  await settle();
  results.ariaBusy = null;
  if (view.row) return;
  if (lastViewed && document.activeElement.dataset.row !== String(lastViewed)) results.querySelector(`li > [data-row="${lastViewed}"]`)?.focus();
  lastViewed = null;
}

async function update() {
  try {
    await show();
    byId("trouble").hidden = true;
  } catch (error) {
    [found, drawn.key, results.ariaBusy] = [{}, null, null];
    byId("trouble").textContent = `${error.message} Search, filters and the viewer need the job's folder beside this page.`;
    byId("trouble").hidden = false;
  }
}

async function renew() {
  const news = await load("state.js", Date.now()).catch(() => job);
  if (String(news.origins) !== String(job.origins)) return location.reload(); // the content security policy lists the origins
  if (news.updated !== job.updated) {
    for (const [id, html] of Object.entries(news.sections)) {
      if (html !== job.sections?.[id]) refill(byId(id), document.createRange().createContextualFragment(html));
    }
    job = news;
    await update();
  }
  showSilence();
  if (mayChange()) setTimeout(renew, POLL_MS);
  else renewOnReturn();
}

const mayChange = () => ["running", "stopped"].includes(job.state);

// Warns if a running job has stopped updating, since a killed job cannot report that. Stale figures are hidden.
function showSilence() {
  const isSilent = job.state === "running" && Date.now() - job.updated >= SILENCE_MS;
  byId("silent").hidden = !isSilent;
  byId("progress").classList.toggle("is-silent", isSilent);
  document.title = isSilent ? job.title.replace(/\(running\)(?!.*\(running\))/, "(not updating)") : job.title;
}

// Checks for a new run only when the user returns, so that a published summary does not poll its server for ever.
function renewOnReturn() {
  const waiting = new AbortController();
  for (const event of ["focus", "visibilitychange", "hashchange"]) {
    addEventListener(event, () => (waiting.abort(), renew()), { signal: waiting.signal });
  }
}

function applyFilter({ target: { name, value } }) {
  const apply = () => {
    typing = null;
    go({ search: byId("search").value, [name]: value, from: "" }, { replace: name === "search" && Boolean(currentView().search) });
    const { top, bottom } = filters.getBoundingClientRect();
    results.classList.add("is-filtered");
    if (top <= finder.offsetHeight || bottom > innerHeight * 0.5) byId("heading").scrollIntoView(); // so that the first results are in sight
  };
  clearTimeout(typing);
  if (name === "search") typing = setTimeout(apply, TYPING_MS);
  else apply();
}

for (const bar of [finder, filters]) {
  bar.hidden = false;
  bar.addEventListener("input", applyFilter);
  // Publishes the bar's height to CSS, so that a focused element is never scrolled under the bar.
  new ResizeObserver(() => document.documentElement.style.setProperty(`--${bar.id}`, `${bar.offsetHeight}px`)).observe(bar);
}
addEventListener("click", ({ target }) => {
  if (!target.closest(":is(#totals, #pager, #hosts, #properties, #views) a[href^='#']")) return;
  results.classList.add("is-filtered");
  if (!filters.contains(target)) byId("heading").focus({ preventScroll: true });
  byId("heading").scrollIntoView();
});
addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.id === "search" && !event.isComposing) byId("heading").focus(); // past the totals
  if (event.key === "/" && !viewer.open && !event.target.matches("input") && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    byId("search").focus();
  }
});
addEventListener("hashchange", update);

// In a frame of the service's page, the viewer fills the window, and files and sources open in a tab of their own.
if (frameElement?.matches(".summary")) {
  document.documentElement.classList.add("embedded");
  new MutationObserver(() => frameElement.classList.toggle("is-viewing", viewer.open)).observe(viewer, { attributeFilter: ["open"] });
  addEventListener("click", ({ target }) => target.closest("a:not([href^='#'])")?.setAttribute("target", "_blank"));
}

showSilence();
update().then(() => (mayChange() ? renew() : renewOnReturn()));
