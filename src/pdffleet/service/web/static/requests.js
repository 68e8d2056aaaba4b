// Requests to the service, and how their progress and their errors are shown.

const byId = (id) => document.getElementById(id);
const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const NO_ANSWER = "The server does not answer. It may be restarting: its jobs then go on, and what you typed stays here. Try again in a moment.";

function sizeOf(bytes) {
  const power = Math.min(4, Math.floor(Math.log10(bytes || 1) / 3));
  return `${number(Number((bytes / 1000 ** power).toPrecision(3)))} ${["bytes", "kB", "MB", "GB", "TB"][power]}`;
}

function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

// A screen reader repeats a live region whenever it is written, so the same text is not written twice.
function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// Returns the finished request, whose response is a blob. Unlike fetch, XMLHttpRequest reports an upload's progress.
async function send(method, path, body, onProgress) {
  const request = new XMLHttpRequest();
  request.open(method, path);
  request.responseType = "blob";
  (body ? request.upload : request).onprogress = onProgress;
  await new Promise((resolve) => {
    request.onloadend = resolve;
    request.send(body);
  });
  if (request.status >= 200 && request.status < 300) return request;
  const { message } = await jsonOf(request).catch(() => ({})); // a proxy's own errors are not JSON
  const fallback = request.status === 413 ? "This is more than the server takes at once. Send it in parts." : NO_ANSWER;
  throw Object.assign(new Error(message ?? fallback), { status: request.status });
}

const jsonOf = async (request) => JSON.parse(await request.response.text());
const ask = (...request) => send(...request).then(jsonOf);

function showError(node, error) {
  if (error.status !== 401) return write(node, error.message);
  const link = make("a", { href: "./", target: "_blank" }, "Sign in again in a new tab");
  if (!node.querySelector("a")) node.replaceChildren("You are no longer signed in. ", link, ", then go on here. What you typed stays.");
}

const isBusy = (part) => part.querySelector(".working").hasChildNodes();

// Runs one action at a time in a part of the page, and shows its progress or its error. `work` is given a listener for its request's progress.
async function attempt(part, doing, work) {
  if (isBusy(part)) return;
  const working = part.querySelector(".working"), problem = part.querySelector(".problem"), bar = make("progress", { ariaLabel: doing });
  const buttons = part.querySelectorAll("button");
  for (const button of buttons) button.ariaDisabled = "true"; // unlike `disabled`, this keeps the focus
  problem.replaceChildren();
  working.replaceChildren(`${doing}…`, bar);
  working.scrollIntoView({ block: "nearest" });
  try {
    await work(({ loaded, total }) => (loaded < total ? (bar.value = loaded / total) : bar.removeAttribute("value")));
  } catch (error) {
    showError(problem, error);
  }
  working.replaceChildren();
  for (const button of buttons) button.ariaDisabled = null;
  if (problem.textContent) problem.scrollIntoView({ block: "nearest" });
}

for (const node of document.querySelectorAll("[data-size]")) write(node, sizeOf(Number(node.dataset.size)));
