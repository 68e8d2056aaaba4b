// Saves and restores the scroll position and the focused link for each entry in the browser's history.
// The browser cannot do that itself, since the lines are drawn later and their heights are estimates.

const SCROLL_REST_MS = 150, STILL_FRAMES = 3, MOST_FRAMES = 20;
let settledAddress; // the URL fragment whose lines are on the page
let scrolling;

history.scrollRestoration = "manual";

function notePlace() {
  if (settledAddress !== location.hash || viewer.open) return;
  const lines = [...byId("results").querySelectorAll("li")], links = [...document.links];
  const line = lines[0]?.getBoundingClientRect().top < 0 ? lines.findIndex((one) => one.getBoundingClientRect().bottom > innerHeight / 3) : -1;
  history.replaceState({ scrollY, line, top: lines[line]?.getBoundingClientRect().top, focus: links.indexOf(document.activeElement) }, "");
}

async function returnTo({ scrollY, line, top, focus }) {
  const anchor = byId("results").querySelectorAll("li")[line];
  document.links[focus]?.focus({ preventScroll: true });
  // The lines that come into sight get their true heights in the next frames, which moves the others.
  for (let frame = 0, still = 0; frame < MOST_FRAMES && still < STILL_FRAMES; frame++) {
    const distance = anchor ? anchor.getBoundingClientRect().top - top : scrollY - window.scrollY;
    still = Math.abs(distance) < 1 ? still + 1 : 0;
    scrollBy(0, distance);
    if (!document.hidden) await new Promise(requestAnimationFrame);
  }
}

// Restores the scroll position. Call it once the current view's lines are rendered.
async function settle() {
  const address = location.hash, isFirst = settledAddress === undefined;
  if (settledAddress === address) return;
  settledAddress = null;
  if (history.state && !viewer.open) await returnTo(history.state);
  else if (isFirst && address) byId("heading").scrollIntoView();
  settledAddress = address;
}

addEventListener("click", notePlace, { capture: true });
addEventListener("pagehide", notePlace);
addEventListener("scroll", () => {
  clearTimeout(scrolling);
  scrolling = setTimeout(notePlace, SCROLL_REST_MS);
});
