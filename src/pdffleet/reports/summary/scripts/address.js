// The current view is stored in the URL's fragment, so that it survives Back and reload, and can be shared.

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

// Navigates to a changed view. `replace` adds no history entry, for steps too small for Back.
function go(changes, { replace = false } = {}) {
  if (!replace) notePlace();
  location[replace ? "replace" : "assign"](addressWith(changes));
}
