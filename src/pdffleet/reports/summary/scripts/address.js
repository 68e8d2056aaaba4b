// What is shown lives in the address, so that Back and reload keep it, and it can be sent to someone.

const FILTERS = ["search", "status", "operation", "cause", "host", "warning"];
const IN_VIEWER = { row: "", page: "", format: "" };
const SETTINGS = [...FILTERS, "view", "from", ...Object.keys(IN_VIEWER)];

function currentView() {
  const given = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(SETTINGS.map((name) => [name, given.get(name) ?? ""]));
}

function addressWith(changes) {
  const settings = Object.entries({ ...currentView(), ...changes });
  return `#${String(new URLSearchParams(settings.filter(([, value]) => value))) || "status="}`; // a bare # scrolls to the top
}

// `replace` is for steps too small for Back to go through one by one.
function go(changes, { replace = false } = {}) {
  location[replace ? "replace" : "assign"](addressWith(changes));
}
