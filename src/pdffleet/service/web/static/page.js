// Shows the list of jobs or one job, depending on the address, and keeps it up to date.

const BUSY_POLL_MS = 1000, IDLE_POLL_MS = 10_000;
const wantedId = () => new URLSearchParams(location.hash.slice(1)).get("job");
let polling, refreshes = 0, entryShown;

// Items are changed in place, so that they keep the focus. Jobs never change their order.
function showList(jobs) {
  const list = byId("jobs"), ids = new Set(jobs.map((job) => job.id));
  for (const item of [...list.children]) if (!ids.has(item.id)) item.remove();
  jobs.forEach((job, index) => {
    const item = byId(job.id) ?? list.insertBefore(listItem(job), list.children[index] ?? null);
    const [counts, ok, failed] = item.querySelectorAll("span");
    showState(item.querySelector("b"), job);
    write(counts, ` · ${countsOf(job)}`);
    ok.style.width = `${(100 * job.lines.ok) / job.lines.total}%`;
    failed.style.width = `${(100 * job.lines.failed) / job.lines.total}%`;
  });
  byId("no-jobs").hidden = jobs.length > 0;
  write(byId("used"), sizeOf(bytesOf(jobs)));
}

const listItem = ({ id, name }) => make(
  "li", { id, className: "card" }, make("a", { href: `#job=${id}`, dir: "auto" }, name),
  make("p", {}, make("b"), make("span", { className: "quiet" })), make("div", { className: "bar" }, make("span"), make("span")),
);

// A full status is slow to compute, so it is requested only when a stopped or finished job has changed.
async function withStatus(entry, isChanged) {
  if (!entry || entry.state === "running") return entry;
  return isChanged || JSON.stringify(entry) !== entryShown ? ask("GET", `v1/jobs/${entry.id}`) : shown;
}

async function refresh({ isChanged = false } = {}) {
  const mine = ++refreshes, id = wantedId();
  let pause = BUSY_POLL_MS;
  clearTimeout(polling);
  try {
    const jobs = await ask("GET", "v1/jobs"), entry = jobs.find((job) => job.id === id), job = await withStatus(entry, isChanged);
    if (mine !== refreshes) return;
    entryShown = JSON.stringify(entry);
    write(byId("connection"), "");
    showList(jobs);
    if (id) write(byId("name"), job?.name ?? "You have no such job. It may have been deleted.");
    document.title = job ? `${job.name}: ${job.state} · pdffleet` : "pdffleet";
    panel.hidden = !job;
    if (job) showJob(job);
    if (job) showSummary(job);
    if (![job, ...jobs].some((each) => each?.state === "running")) pause = IDLE_POLL_MS;
  } catch (error) {
    if (mine !== refreshes) return;
    showError(byId("connection"), error);
  }
  if (!document.hidden) polling = setTimeout(refresh, pause);
}

async function show({ isFirst = false }) {
  const id = wantedId();
  byId("home").hidden = Boolean(id);
  byId("job").hidden = !id;
  byId("confirm").close();
  panel.hidden = true;
  write(byId("name"), "Loading…");
  await refresh();
  if (!isFirst) (wantedId() ? byId("name") : byId(shown?.id)?.firstChild ?? byId("jobs-title")).focus();
}

addEventListener("hashchange", show);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
show({ isFirst: true });
