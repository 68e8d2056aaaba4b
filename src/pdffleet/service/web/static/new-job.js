// The form for a new job. The input is checked before the job starts, and again after any change.

const HEAD_BYTES = 4096; // of a PDF, which is all that the check reads
const LARGEST_CHECKED = 20e6; // bytes; larger archives skip the check, to avoid uploading them twice
const NAMES_SHOWN = 3;
const form = byId("new");
const isPdf = (file) => /\.pdf$/i.test(file.name);
const isArchive = (file) => /\.(zip|tgz|(tar|warc)(\.\w+)?)$/i.test(file.name);
const isList = (file) => !isPdf(file) && !isArchive(file);
const bytesOf = (some) => some.reduce((sum, file) => sum + file.size, 0);
let files = [], edits = 0;

function edited() {
  edits++;
  byId("checked").hidden = true;
}

function setFiles(chosen) {
  files = chosen;
  const names = files.slice(0, NAMES_SHOWN).map((file) => file.name).join(", ") + (files.length > NAMES_SHOWN ? ", …" : "");
  write(byId("chosen"), files.length ? `${counted(files.length, "file")}, ${sizeOf(bytesOf(files))}: ${names}` : "");
  byId("unchoose").hidden = !files.length;
  edited();
}

// PDFs and archives are added to those already chosen, while a list replaces them.
function addFiles(added) {
  const all = added.some(isList) ? added : [...files.filter((file) => !isList(file)), ...added];
  setFiles([...new Map(all.map((file) => [`${file.name} ${file.size} ${file.lastModified}`, file])).values()]);
}

// Returns the form's data, with the part of each file that `partOf` selects. Throws if the form is incomplete.
async function formWith(partOf) {
  const data = new FormData(form), links = data.get("links").trim(), limit = Number(byId("max-upload").dataset.size);
  if (!links && !files.length) throw new Error("Paste some links, or choose files.");
  if (links && files.length) throw new Error("A job takes pasted links or files, not both. Remove one or the other.");
  if (!data.has("op")) throw new Error("Tick at least one thing to make.");
  if (bytesOf(files) > limit) throw new Error(`These files have ${sizeOf(bytesOf(files))}, and a job may have ${sizeOf(limit)}. Make several jobs of them.`);
  for (const [name, value] of [...data]) if (!value || (name === "links" && !links)) data.delete(name);
  if (links && !data.has("name")) data.set("name", `Links from ${links.match(/\/\/(?:[^\s/]*@)?([^\s/?#:]+)/)?.[1] ?? "a pasted list"}`);
  for (const file of files) {
    await file.slice(0, 1).arrayBuffer().catch(() => {
      setFiles(files.filter((other) => other !== file));
      throw new Error(`${file.name} has changed since you chose it, or is a folder. Choose it again, or the files in it.`);
    });
    data.append("file", partOf(file), file.name);
  }
  return data;
}

function findingsOf(found) {
  const fold = (count, title, items, className = "") => count && make(
    "details", { className, open: Boolean(className) }, make("summary", {}, title),
    make("ul", { tabIndex: 0 }, ...[...new Set(items)].map((item) => make("li", {}, item)), count > items.length && make("li", {}, `and ${number(count - items.length)} more`)),
  );
  const numbered = ({ first }) => first.map(([line, text]) => `Line ${line}: ${text}`);
  const tallied = (title, pairs, noun) => fold(pairs.length, title, pairs.map(([name, count]) => `${name}: ${counted(count, noun)}`));
  const figure = (name, count) => make("div", {}, make("dt", {}, name), make("dd", {}, number(count)));
  return [
    make("dl", { className: "totals" }, figure("Lines", found.lines), figure("Sources", found.sources), figure("Repeats", found.repeats)),
    make("p", { className: "quiet" }, "A link or a PDF counts as one line for each thing to make. No link has been opened yet."),
    ...found.notices.map((notice) => make("p", { className: "notice" }, notice)),
    fold(found.bad, `${counted(found.bad, "line")} cannot be used`, found.bad_lines.map(([problem, text]) => `${problem} “${text}”`), "poor"),
    fold(found.missing.count, `${counted(found.missing.count, "line")} with no public link will be refused`, numbered(found.missing), "poor"),
    ...Object.entries(found.skipped).map(([reason, lines]) => fold(lines.count, `${counted(lines.count, "line")} skipped: ${reason}`, numbered(lines))),
    tallied("Repeats, which are converted only once", found.most_repeated, "line"),
    tallied("Sites with the most lines", found.top_hosts, "line"),
  ].filter(Boolean);
}

async function check(onProgress) {
  edited();
  const asked = edits, data = await formWith((file) => (isPdf(file) ? file.slice(0, HEAD_BYTES) : file));
  const findings = bytesOf(files.filter(isArchive)) > LARGEST_CHECKED
    ? [make("p", {}, "An archive this large is sent only once, so the PDFs in it are counted when the job starts.")]
    : findingsOf(await ask("POST", "v1/check", data, onProgress));
  if (asked !== edits) throw new Error("The form was changed during the check. Check it again.");
  byId("findings").replaceChildren(...findings);
  byId("checked").hidden = false;
  byId("checked-title").focus({ preventScroll: true });
  byId("checked").scrollIntoView({ block: "nearest" });
}

async function start(onProgress) {
  const data = await formWith((file) => file);
  byId("given").disabled = true; // or edits made during the upload would be lost
  const { id } = await ask("POST", "v1/jobs", data, onProgress).finally(() => (byId("given").disabled = false));
  form.reset();
  setFiles([]);
  location.hash = `job=${id}`;
}

// An error may name an option whose field is folded away.
function unfoldAdvisedOptions() {
  const problem = form.querySelector(".problem").textContent;
  for (const flag of form.querySelectorAll("details kbd")) if (problem.includes(flag.textContent)) flag.closest("details").open = true;
}

form.addEventListener("input", edited);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(form, "Checking", check).then(unfoldAdvisedOptions);
});
byId("start").addEventListener("click", () => attempt(form, "Sending", start));
byId("picker").addEventListener("change", ({ target }) => {
  addFiles([...target.files]);
  target.value = ""; // so that the same file can be chosen again
});
byId("unchoose").addEventListener("click", () => {
  setFiles([]);
  byId("picker").focus();
});
// Files may be dropped anywhere, or the browser would leave the page to show them.
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    byId("drop").classList.toggle("is-over", type === "dragover");
    if (type === "drop" && !byId("home").hidden && !byId("given").disabled) addFiles([...event.dataTransfer.files]);
  });
}
addEventListener("beforeunload", (event) => byId("given").disabled && event.preventDefault());
