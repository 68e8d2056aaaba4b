// The viewer, which shows one line's page image beside its text. Both show the page that the URL names.
// The URL holds the line's position in the list, so it opens another line once the list is edited above it.

const viewer = byId("viewer");
let viewed = {}; // what is in the viewer now
let steps = {}; // by button id: the changes that the button makes to the view
let openedFrom = null; // the address one step back in the history, unless a frame may have added steps

const pageOf = (link) => nameOf(link).match(/page[-_](\d+)/)?.[1].replace(/^0+/, "") ?? "";

function enable(changes) {
  steps = { ...steps, ...changes };
  for (const [id, step] of Object.entries(changes)) byId(id).setAttribute("aria-disabled", !step);
}

// Opens the viewer. `places` are the lines to step through, and a search opens each at its best hit.
async function showViewer(view, { places, query, hitOf }) {
  const place = Number(view.row), address = location.hash;
  const [entry] = (await entriesAt([place]).next()).value ?? [];
  if (address !== location.hash) return;
  if (!entry) return closeViewer();

  const index = places.indexOf(place), lineAt = (other) => index >= 0 && other && { row: other, page: "" };
  enable({ "previous-line": lineAt(places[index - 1]), "next-line": lineAt(places[index + 1]) });
  const position = index >= 0 && element("span", { class: "quiet" }, ` · ${number(index + 1)} of ${number(places.length)}`);
  byId("viewer-title").replaceChildren(`Line ${entry.line}`, position || "");
  if (!viewer.open) viewer.showModal();

  const texts = Object.keys(READABLE).flatMap((operation) => entry.made.filter((made) => made.operation === operation));
  const named = (operation) => texts.find((made) => made.operation === operation);
  const text = named(view.format) ?? named(entry.operation) ?? texts[0];
  const shown = JSON.stringify([entry.place, entry.cause, entry.made.map((made) => made.links.map(nameOf))]);
  if (viewed.shown !== shown) {
    viewed = { shown, place };
    describe(entry, texts);
  }
  const mine = viewed, isCopied = text && (await documentsByKey()).has(text.textKey);
  const wanted = JSON.stringify([text?.operation, view.source, view.search, isCopied]);
  if (mine.wanted !== wanted) {
    Object.assign(mine, { wanted, reading: loadReading(text, entry, { showsSource: Boolean(view.source), query }) });
  }
  const reading = await mine.reading;
  if (viewed !== mine || mine.wanted !== wanted || address !== location.hash) return;

  const images = imagesOf(entry), pages = [...new Set([...images.keys(), ...reading.pages])].sort((one, other) => one - other);
  const hit = hitOf(entry), page = [view.page, hit && firstPage(bestPages(hit, query)[0]), ...pages].find((one) => pages.includes(one)) ?? "";
  const isNewText = mine.inPane !== reading;
  if (isNewText) showReading(reading, text, pages, view);
  if (isNewText || (page !== mine.page && page !== mine.scrolledTo)) reading.turnTo(page);
  if (page !== mine.page) showImage(entry, images, page);
  const pageAt = (step) => pages[pages.indexOf(page) + step] && { page: pages[pages.indexOf(page) + step] };
  enable({ "previous-page": pageAt(-1), "next-page": pageAt(1) });
  byId("page").value = page;
  Object.assign(mine, { page, scrolledTo: null, inPane: reading });
}

// Returns the line's images by page. An image whose name has no page number is the line's only one.
function imagesOf(entry) {
  const links = entry.made.find((made) => made.operation === "ToImage")?.links ?? [];
  return new Map(links.map((link) => [pageOf(link) || job.imagePage, link]));
}

function describe(entry, texts) {
  const advice = entry.warnings.map((warning) => remark(job.warnings[warning]));
  byId("about").replaceChildren(element("div", { class: classOf(entry) }, description(entry, true), advice));
  byId("formats").replaceChildren(...texts.map(({ operation }) => element("button", { value: operation }, READABLE[operation])));
  byId("formats").hidden = texts.length < 2;
  byId("picture").replaceChildren();
  viewer.scrollTop = 0;
}

function loadReading(made, entry, options) {
  const instead = (...nodes) => ({ nodes, pages: [], turnTo() {} });
  pane.hidden = !made;
  pane.replaceChildren(remark("Loading…"));
  return made ? readingOf(made, entry, options).catch((error) => instead(remark(error.message))) : instead();
}

function showReading(reading, made, pages, view) {
  pane.replaceChildren(...reading.nodes.filter(Boolean));
  pane.scrollTop = restingAt = 0;
  pane.tabIndex = pane.querySelector("iframe") ? -1 : 0; // the frame is what scrolls
  for (const button of byId("formats").children) button.setAttribute("aria-pressed", button.value === made.operation);
  byId("source").hidden = !reading.hasSource;
  byId("source").setAttribute("aria-pressed", Boolean(view.source));
  steps.source = { source: view.source ? "" : "yes" };
  byId("page").replaceChildren(element("optgroup", { label: `${number(pages.length)} pages` }, pages.map((page) => new Option(`Page ${page}`, page))));
  byId("paging").hidden = pages.length < 2;
  if (!viewer.contains(document.activeElement) || !document.activeElement.checkVisibility()) byId("about").focus();
}

function showImage(entry, images, page) {
  const link = images.get(page), picture = byId("picture");
  picture.hidden = !images.size;
  picture.classList.toggle("is-empty", !link || isPacked(link));
  if (!link) return picture.replaceChildren(remark(`This job made no image of page ${page}. `, element("kbd", {}, "--pages all"), " makes one of each."));
  if (isPacked(link)) return picture.replaceChildren(inShard());
  const image = element("img", { src: link, alt: `Page ${page || "image"} of line ${entry.line}` });
  const why = isRemote(link) ? "Its signed link may have expired." : "It may have been moved or deleted.";
  image.onerror = () => image.isConnected && picture.replaceChildren(remark(`${nameOf(link)} could not be loaded. ${why}`));
  picture.replaceChildren(element("a", { href: link }, image));
}

function closeViewer() {
  viewed = {};
  viewer.close();
  pane.replaceChildren();
}

// Closes the viewer by undoing the history step that opened it, so that Back then leads to the previous view.
function leaveViewer() {
  const isOneStepBack = openedFrom !== null && addressWith(IN_VIEWER) === addressWith({}, openedFrom);
  openedFrom = null;
  if (isOneStepBack) history.back();
  else go(IN_VIEWER, { replace: true });
}

const take = (id) => steps[id] && go(steps[id], { replace: true });

addEventListener("click", ({ target, ctrlKey, metaKey, shiftKey }) => {
  if (target.closest("#results [data-row]") && !(ctrlKey || metaKey || shiftKey)) openedFrom = location.hash;
});
viewer.addEventListener("click", ({ target }) => {
  if (target.id === "close") leaveViewer();
  else if (target.matches("#formats button")) go({ format: target.value, page: viewed.page }, { replace: true });
  else take(target.id);
});
viewer.addEventListener("cancel", leaveViewer);
byId("page").addEventListener("input", ({ target }) => go({ page: target.value }, { replace: true }));
pane.addEventListener("scroll", () => {
  if (pane.scrollTop !== restingAt) [restingAt, pane.style.overflowAnchor] = [null, ""];
  clearTimeout(viewed.scrolling);
  viewed.scrolling = setTimeout(() => {
    const page = viewed.page && pageInSight(viewed.page);
    if (page !== viewed.page) go({ page: (viewed.scrolledTo = page) }, { replace: true });
  }, SCROLL_REST_MS);
});
// A focused frame captures the keyboard, so a hint says how to leave it.
addEventListener("blur", () => {
  if (viewer.classList.toggle("in-frame", document.activeElement.matches("iframe"))) openedFrom = null;
});
viewer.addEventListener("focusin", () => viewer.classList.remove("in-frame"));
addEventListener("keydown", (event) => {
  const { key, target } = event, direction = { ArrowLeft: "previous", ArrowRight: "next" }[key];
  if (!viewer.open || event.altKey || event.ctrlKey || event.metaKey) return;
  if (direction && !(target.matches(".wide") && target.scrollWidth > target.clientWidth && !event.shiftKey)) {
    event.preventDefault();
    take(`${direction}-${event.shiftKey ? "page" : "line"}`);
  } else if (/^(ArrowUp|ArrowDown|PageUp|PageDown|Home|End| )$/.test(key) && !pane.contains(target) && !target.matches(key === " " ? "select, button" : "select")) {
    (pane.querySelector("iframe") ?? pane).focus(); // so that the key scrolls the text, wherever the focus was
  }
});
