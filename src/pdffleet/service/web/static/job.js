// The view of one job: its status, its buttons, and its summary in a frame.

const LARGEST_HELD = 1e9; // bytes; a larger job's zip is not held in memory, but left to the browser's downloads
const STATES = { running: "Running", stopped: "Stopped", finished: "Finished" };
const panel = byId("known");
let shown; // the job that was last in the panel. Unless it is running, this is its full status

function countsOf({ lines, created_at, size }) {
  const when = new Date(created_at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  return [`${number(lines.ok)} of ${counted(lines.total, "line")} converted`, lines.failed && `${number(lines.failed)} failed`, when, sizeOf(size)].filter(Boolean).join(" · ");
}

function showState(node, { state }) {
  node.dataset.state = state;
  write(node, STATES[state]);
}

function adviceOn({ state, lines, errors }) {
  if (state === "running") return "You may close this page. The job goes on.";
  const locked = errors.password_required && `${counted(errors.password_required, "line")} failed on a locked PDF. You can give its password below.`;
  return [lines.failed && !lines.retryable && "No failure looks temporary, so another try is unlikely to help.", locked].filter(Boolean).join(" ");
}

function showJob(job) {
  const { state, lines } = job, focused = document.activeElement;
  if (job.id !== shown?.id) {
    byId("summary").replaceChildren();
    panel.querySelector(".problem").replaceChildren();
    byId("changes").reset();
  }
  shown = job;
  showState(byId("standing"), job);
  write(byId("counts"), `· ${countsOf(job)}`);
  write(byId("advice"), adviceOn(job));
  write(byId("message"), [job.message, ...job.notices].filter(Boolean).join("\n"));
  write(byId("retry"), lines.retryable ? `Retry ${counted(lines.retryable, "line")}` : "Retry anyway");
  byId("stop").hidden = state !== "running";
  byId("resume").hidden = state !== "stopped";
  byId("retry").hidden = state === "running" || !lines.failed;
  byId("changing").hidden = state === "running";
  if (focused.closest("[hidden]")) byId("name").focus();
}

// A job has no summary in its first moment. A finished job's summary reloads its data only when it gets the focus.
async function showSummary({ id }) {
  const place = byId("summary"), src = `v1/jobs/${id}/files/summary.html`;
  if (place.querySelector("iframe")) return place.firstChild.contentDocument?.defaultView.dispatchEvent(new Event("focus"));
  const isThere = await send("GET", src).catch(() => false);
  if (id !== shown.id || place.querySelector("iframe")) return;
  const onload = ({ target }) => target.contentDocument?.querySelector("#viewer") || target.remove(); // the frame holds an error page
  place.replaceChildren(isThere ? make("iframe", { src, title: "Summary", className: "summary", onload }) : make("p", { className: "quiet" }, "There is no summary yet."));
}

async function steer(action, options = []) {
  await send("POST", `v1/jobs/${shown.id}/${action}`, new URLSearchParams(options));
  await refresh({ isChanged: true });
}

// Whichever button runs the job again, the options in the form are sent too.
async function runAgain(action, options = []) {
  await steer(action, [...options, ...[...new FormData(byId("changes"))].filter(([, value]) => value)]);
  byId("changes").reset();
}

async function download(ending, onProgress) {
  const href = `v1/jobs/${shown.id}/export.${ending}`;
  if (ending === "zip" && shown.size > LARGEST_HELD) {
    make("a", { href, download: "" }).click();
    return write(panel.querySelector(".problem"), "This zip is large. It shows in your browser's downloads once the server has packed it, which takes minutes.");
  }
  const request = await send("GET", href, null, onProgress), header = (name) => decodeURIComponent(request.getResponseHeader(name) ?? "");
  const link = make("a", { href: URL.createObjectURL(request.response), download: header("content-disposition").split("UTF-8''").pop() });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  write(panel.querySelector(".problem"), header("pdffleet-notice"));
}

const ACTIONS = {
  stop: ["Stopping", () => steer("stop")],
  resume: ["Resuming", () => runAgain("resume")],
  retry: ["Retrying", () => runAgain("retry", shown.lines.retryable ? [] : [["only", Object.keys(shown.errors)]])],
  zip: ["Making the zip", (onProgress) => download("zip", onProgress)],
  xlsx: ["Making the workbook", (onProgress) => download("xlsx", onProgress)],
  confirmed: ["Deleting", () => send("DELETE", `v1/jobs/${shown.id}`).then(() => location.replace("#"))],
};
for (const [id, action] of Object.entries(ACTIONS)) {
  // The second half of a double click on Stop would land on Resume.
  byId(id).addEventListener("click", ({ detail }) => detail < 2 && attempt(panel, ...action));
}
byId("delete").addEventListener("click", () => {
  if (isBusy(panel)) return;
  write(byId("doomed"), shown.name);
  byId("confirm").showModal();
});
byId("changes").addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(panel, "Starting", () => runAgain("resume"));
});
