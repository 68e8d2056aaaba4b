// One line at a time: its page image beside its text.

const viewer = byId("viewer");
let viewed = {}; // what is in the viewer now
let steps = {}; // the address's changes, by the button that makes them

const pageOf = (link) => nameOf(link).match(/page[-_](\d+)/)?.[1].replace(/^0+/, "") ?? "";

function enable(changes) {
  steps = { ...steps, ...changes };
  for (const [id, step] of Object.entries(changes)) byId(id).setAttribute("aria-disabled", !step);
}

// `places` are the lines to step through.
async function showViewer(view, places) {
  const place = Number(view.row), address = location.hash;
  const [entry] = (await entriesAt([place]).next()).value ?? [];
  if (address !== location.hash) return;
  if (!entry) return closeViewer();

  const index = places.indexOf(place), lineAt = (other) => index >= 0 && other && { ...IN_VIEWER, format: view.format, row: other };
  enable({ "previous-line": lineAt(places[index - 1]), "next-line": lineAt(places[index + 1]) });
  const position = index >= 0 && element("span", { class: "quiet" }, ` · ${number(index + 1)} of ${number(places.length)}`);
  byId("viewer-title").replaceChildren(`Line ${entry.line}`, position || "");
  if (!viewer.open) viewer.showModal();

  const images = entry.made.find((made) => made.operation === "ToImage")?.links ?? [], pages = images.map(pageOf);
  const texts = Object.keys(READABLE).flatMap((operation) => entry.made.filter((made) => made.operation === operation));
  const named = (operation) => texts.find((made) => made.operation === operation);
  const text = named(view.format) ?? named(entry.operation) ?? texts[0];
  const page = Math.max(pages.indexOf(view.page), 0), before = viewed;
  viewed = { place, entry: JSON.stringify([entry.place, entry.cause, entry.made.map((made) => made.links.map(nameOf))]), page, format: text?.operation };
  const isNew = viewed.entry !== before.entry, isTurned = isNew || page !== before.page;

  if (isNew) describe(entry, pages, texts);
  for (const button of byId("formats").children) button.setAttribute("aria-pressed", button.value === viewed.format);
  if (isTurned) showImage(entry, images, pages, page);
  byId("reading").hidden = !text;
  if (text && (isNew || viewed.format !== before.format)) await showReading(text, entry, pages);
  else if (!isTurned) return;
  if (pages.length > 1 && (page || !isNew)) turnReadingTo(pages[viewed.page]);
}

function describe(entry, pages, texts) {
  const advice = entry.warnings.map((warning) => remark(job.warnings[warning]));
  byId("about").replaceChildren(element("div", { class: classOf(entry) }, description(entry), advice));
  byId("formats").replaceChildren(...texts.map(({ operation }) => element("button", { value: operation }, READABLE[operation])));
  byId("formats").hidden = texts.length < 2;
  byId("page").replaceChildren(element("optgroup", { label: `${number(pages.length)} pages` }, pages.map((page) => new Option(`Page ${page}`, page))));
  byId("paging").hidden = pages.length < 2;
  viewer.scrollTop = 0;
  if (!viewer.contains(document.activeElement) || !document.activeElement.checkVisibility()) byId("about").focus();
}

function showImage(entry, images, pages, index) {
  const link = images[index], pane = byId("picture"), pageAt = (other) => pages[other] && { page: pages[other] };
  enable({ "previous-page": pageAt(index - 1), "next-page": pageAt(index + 1) });
  byId("page").value = pages[index];
  pane.hidden = !link;
  if (!link) return;
  if (isPacked(link)) return pane.replaceChildren(inShard());
  const image = element("img", { src: link, alt: `Page ${pages[index] || "image"} of line ${entry.line}` });
  const why = isRemote(link) ? "Its signed link may have expired." : "It may have been moved or deleted.";
  image.onerror = () => image.isConnected && pane.replaceChildren(remark(`${nameOf(link)} could not be loaded. ${why}`));
  pane.replaceChildren(element("a", { href: link }, image));
}

async function showReading(made, entry, pages) {
  const { entry: shown, format } = viewed, pane = byId("reading");
  pane.replaceChildren(remark("Loading…"));
  const reading = await readingOf(made, entry, pages).catch((error) => remark(error.message));
  if (viewed.entry !== shown || viewed.format !== format) return;
  pane.replaceChildren(cautionFor(reading, pages), reading);
  pane.scrollTop = 0;
}

function closeViewer() {
  viewed = {};
  viewer.close();
}

const take = (id) => steps[id] && go(steps[id], { replace: true });

viewer.addEventListener("click", ({ target }) => {
  if (target.id === "close") go(IN_VIEWER);
  else if (target.matches("#formats button")) go({ format: target.value }, { replace: true });
  else take(target.id);
});
viewer.addEventListener("cancel", () => go(IN_VIEWER));
byId("page").addEventListener("input", ({ target }) => go({ page: target.value }, { replace: true }));
// A frame keeps the keys to itself.
addEventListener("blur", () => viewer.classList.toggle("in-frame", document.activeElement.matches("iframe")));
viewer.addEventListener("focusin", () => viewer.classList.remove("in-frame"));
addEventListener("keydown", (event) => {
  const direction = { ArrowLeft: "previous", ArrowRight: "next" }[event.key];
  if (!viewer.open || !direction || event.altKey || event.ctrlKey || event.metaKey || event.target.matches(".table")) return;
  event.preventDefault();
  take(`${direction}-${event.shiftKey ? "page" : "line"}`);
});
