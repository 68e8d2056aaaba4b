// Shows what the address asks for, and renews the page when its job changes.

const SHOWN_AT_ONCE = 500, TYPING_MS = 200, POLL_MS = 2000, SILENCE_MS = 120_000;
const VIEWS = { "": "List", sheet: "Contact sheet", hosts: "Hosts" };
const filters = byId("filters"), results = byId("results");
let found = {}; // the latest search of the whole job
let drawn = {}; // the results on the page
let typing;

const isFiltered = (view) => view.view || FILTERS.some((name) => view[name]);
const queryOf = (view) => JSON.stringify([FILTERS.map((name) => view[name]), view.view]);

// Replaces a node's children, and gives the focus back to the link that had it.
function refill(node, ...children) {
  const href = node.contains(document.activeElement) && document.activeElement.getAttribute("href");
  const index = [...node.querySelectorAll("a")].indexOf(document.activeElement);
  node.replaceChildren(...children.filter(Boolean));
  const links = [...node.querySelectorAll("a")];
  if (href) (links.find((link) => link.getAttribute("href") === href) ?? links[index] ?? byId("heading")).focus({ preventScroll: true });
}

function showControls(view) {
  for (const field of filters.querySelectorAll("[name]")) if (!typing && field.value !== view[field.name]) field.value = view[field.name];
  const tab = ([name, label]) => element("a", { href: addressWith({ view: name, from: "" }), "aria-current": name === view.view && "true" }, label);
  const chip = (name) => element("a", { href: addressWith({ [name]: "", from: "" }), "aria-label": `${view[name]}: remove this filter` }, `${view[name]} ×`);
  refill(byId("views"), ...Object.entries(VIEWS).map(tab));
  refill(byId("chips"), ...["cause", "host", "warning"].filter((name) => view[name]).map(chip));
}

// The result is null if a later search has taken this one's place.
function search(view) {
  const key = queryOf(view) + job.parts.map(keyOf);
  const run = async () => {
    const places = [], hosts = new Map();
    let count = 0;
    for await (const part of matches(view)) {
      if (found.key !== key) return null;
      places.push(...part.places);
      if (view.view === "hosts") for (const host of part.hosts) hosts.set(host, (hosts.get(host) ?? 0) + 1);
      if (results.ariaBusy && ++count % 20 === 0) byId("shown").value = `Searching: ${Math.round((100 * count) / job.parts.length)}%`;
    }
    return { places, hosts: [...hosts].sort((one, other) => other[1] - one[1]) };
  };
  if (found.key !== key) found = { key, result: run() };
  return found.result;
}

function showCount(view, { places, hosts }, from) {
  const count = view.view === "hosts" ? hosts.length : places.length, to = Math.min(from + SHOWN_AT_ONCE, count);
  const ofHosts = view.view === "hosts" ? `, on ${number(hosts.length)} host${hosts.length === 1 ? "" : "s"}` : "";
  const text = `${number(places.length)} of ${number(job.listed)}${job.listed < job.total ? " listed so far" : ""}${ofHosts}`;
  if (byId("shown").value !== text) byId("shown").value = text;
  const step = (label, start) => element("a", { href: addressWith({ ...IN_VIEWER, from: start }) }, label);
  const last = count - 1 - ((count - 1) % SHOWN_AT_ONCE);
  byId("pager").hidden = count <= SHOWN_AT_ONCE;
  refill(
    byId("pager"), from && step("First", 0), from && step("Previous", from - SHOWN_AT_ONCE),
    `${number(from + 1)} to ${number(to)} of ${number(count)}`, to < count && step("Next", to), to < count && step("Last", last),
  );
}

// Yields after each part. Lines that are on the page already stay as they are, with their pictures and the focus.
async function* showLines(view, places) {
  const [id, itemOf] = view.view === "sheet" ? ["sheet", tile] : ["lines", listItem];
  const earlier = drawn.id === id ? drawn.items : new Map(), items = new Map();
  let list = drawn.id === id && results.firstChild;
  for await (const entries of entriesAt(places)) {
    yield;
    if (!list) results.replaceChildren((list = element("ol", { id })));
    for (const entry of entries) {
      const key = JSON.stringify({ ...entry, made: entry.made[0]?.links[0] }), item = earlier.get(key) ?? itemOf(entry);
      const next = list.children[items.size];
      if (next !== item) list.insertBefore(item, next ?? null);
      items.set(key, item);
    }
    if (results.ariaBusy) while (list.children.length > items.size) list.lastChild.remove();
    results.ariaBusy = null;
    Object.assign(drawn, { id, items: new Map([...earlier, ...items]) });
    linkToViewer();
  }
  while (list.children?.length > items.size) list.lastChild.remove();
  drawn.items = items;
}

function linkToViewer() {
  const address = addressWith(IN_VIEWER);
  for (const link of results.querySelectorAll("[data-row]")) link.setAttribute("href", `${address}&row=${link.dataset.row}`);
}

async function showResults(view, result, from) {
  const key = found.key + from, shown = (view.view === "hosts" ? result.hosts : result.places).slice(from, from + SHOWN_AT_ONCE);
  if (drawn.key === key) return;
  drawn.key = key;
  if (shown.length && view.view !== "hosts") {
    for await (const _ of showLines(view, shown)) if (drawn.key !== key) return;
    return;
  }
  const nothing = !job.listed ? "No line is listed yet." : view.view === "sheet" ? "No ToImage line fits." : "No line fits.";
  refill(results, shown.length ? hostTable(shown) : remark(nothing));
  drawn = { key };
}

async function show() {
  const view = currentView(), address = location.hash, lastViewed = viewed.place;
  showControls(view);
  if (!view.row) closeViewer();
  if (!found.key?.startsWith(queryOf(view))) results.ariaBusy = "true";
  // With no filter, the first lines need not wait for the count of all of them.
  const isAll = !isFiltered(view) && job.listed === job.total;
  const result = isAll ? everyLine(view) : await search(view);
  if (!result || address !== location.hash) return;
  const count = (view.view === "hosts" ? result.hosts : result.places).length, index = result.places.indexOf(Number(view.row));
  const wanted = Math.max(0, Math.min(Number(view.from) || 0, count - 1)), from = wanted - (wanted % SHOWN_AT_ONCE);
  if (view.row && index >= 0 && view.view !== "hosts" && index - (index % SHOWN_AT_ONCE) !== from) {
    return go({ from: index - (index % SHOWN_AT_ONCE) }, { replace: true }); // the list follows the viewer
  }
  results.classList.toggle("is-filtered", Boolean(location.hash));
  showCount(view, result, from);
  await Promise.all([view.row && showViewer(view, result.places), showResults(view, result, from)]);
  if (address !== location.hash) return;
  results.ariaBusy = null;
  if (lastViewed && !view.row) results.querySelector(`li > [data-row="${lastViewed}"]`)?.focus();
}

function everyLine(view) {
  const key = queryOf(view) + job.parts.map(keyOf);
  if (found.key !== key) found = { key, result: { places: Array.from({ length: job.total }, (_, index) => index + 1), hosts: [] } };
  return found.result;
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
  if (String(news.origins) !== String(job.origins)) return location.reload(); // the page's own policy names them
  if (news.updated !== job.updated) {
    for (const [id, html] of Object.entries(news.sections)) {
      if (html !== job.sections?.[id]) refill(byId(id), document.createRange().createContextualFragment(html));
    }
    [job, document.title] = [news, news.title];
    await update();
  }
  byId("silent").hidden = job.state !== "running" || Date.now() - job.updated < SILENCE_MS;
  if (job.state !== "ended") setTimeout(renew, POLL_MS);
  else renewOnReturn();
}

// A job that has ended may be run again, but a published summary should not ask its server for ever.
function renewOnReturn() {
  const waiting = new AbortController();
  for (const event of ["focus", "visibilitychange", "hashchange"]) {
    addEventListener(event, () => (waiting.abort(), renew()), { signal: waiting.signal });
  }
}

filters.addEventListener("input", ({ target: { name, value } }) => {
  const apply = () => {
    typing = null;
    go({ search: byId("search").value, [name]: value, from: "" }, { replace: name === "search" && Boolean(currentView().search) });
    const { top, bottom } = filters.getBoundingClientRect();
    results.classList.add("is-filtered");
    if (top <= 0 || bottom > innerHeight * 0.7) byId("heading").scrollIntoView(); // so that the first results are in sight
  };
  clearTimeout(typing);
  if (name === "search") typing = setTimeout(apply, TYPING_MS);
  else apply();
});
addEventListener("click", ({ target }) => {
  if (!target.closest(":is(#totals, #pager, #hosts, #views) a[href^='#']")) return;
  results.classList.add("is-filtered");
  if (!filters.contains(target)) byId("heading").focus({ preventScroll: true });
  byId("heading").scrollIntoView();
});
// So that nothing that gets the focus is scrolled to a place under the filters.
new ResizeObserver(() => document.documentElement.style.setProperty("--filters", `${filters.offsetHeight}px`)).observe(filters);
addEventListener("hashchange", update);
addEventListener("pagehide", () => history.replaceState({ scrollY }, ""));

filters.hidden = false;
update().then(() => {
  if (history.state?.scrollY) scrollTo(0, history.state.scrollY);
  else if (location.hash) byId("heading").scrollIntoView();
  if (job.state !== "ended") renew();
  else renewOnReturn();
});
