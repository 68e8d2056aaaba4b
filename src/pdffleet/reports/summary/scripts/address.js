// What is shown lives in the address, so that Back and reload keep it, and it can be sent to someone.

const FILTERS = ["search", "status", "operation", "cause", "host", "warning", ...Object.keys(PROPERTIES)];
const IN_VIEWER = { row: "", page: "", format: "", source: "" };
const SETTINGS = [...FILTERS, "view", "from", ...Object.keys(IN_VIEWER)];

function currentView(address = location.hash) {
  const given = new URLSearchParams(address.slice(1));
  return Object.fromEntries(SETTINGS.map((name) => [name, given.get(name) ?? ""]));
}

function addressWith(changes, address) {
  const settings = Object.entries({ ...currentView(address), ...changes });
  return `#${String(new URLSearchParams(settings.filter(([, value]) => value))) || "status="}`; // a bare # scrolls to the top
}

// `replace` is for steps too small for Back to go through one by one.
function go(changes, { replace = false } = {}) {
  if (!replace) notePlace();
  location[replace ? "replace" : "assign"](addressWith(changes));
}
