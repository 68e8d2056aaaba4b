// Small copies of page images. Only those in sight are loaded, a few at a time, and none is held at its full size.

const LOADS_AT_ONCE = 4, THUMBNAIL_PIXELS = 160;

const byId = (id) => document.getElementById(id);
const isPacked = (link) => link.includes("#");
const isRemote = (link) => link.includes("://");

// Creates an element. Its children are nodes or text, and are never parsed as markup.
function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) if (value) node.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

// Returns a function that runs `work` for a node once it is visible, for at most `most` nodes at a time.
function lazily(most) {
  const inSight = new Set(), works = new WeakMap();
  let running = 0;
  const watcher = new IntersectionObserver((changes) => {
    for (const { target, isIntersecting } of changes) inSight[isIntersecting ? "add" : "delete"](target);
    startMore();
  }, { rootMargin: "100px" });
  const startMore = () => {
    for (const node of inSight) {
      if (running >= most) return;
      inSight.delete(node);
      watcher.unobserve(node);
      if (!node.isConnected) continue;
      running += 1;
      works.get(node)(node).finally(() => (running--, startMore()));
    }
  };
  return (node, work) => (works.set(node, work), watcher.observe(node));
}

const whenThumbnailInSight = lazily(LOADS_AT_ONCE);

function thumbnail(link) {
  const box = element("span", { class: "thumbnail", "data-link": link }, "Loading…");
  whenThumbnailInSight(box, draw);
  return box;
}

const noThumbnail = (why) => element("span", { class: "thumbnail missing" }, why);

async function draw(box) {
  const image = new Image();
  image.src = box.dataset.link;
  try {
    await image.decode();
  } catch {
    return box.replaceWith(noThumbnail("Could not be loaded"));
  }
  const scale = (THUMBNAIL_PIXELS * Math.min(devicePixelRatio, 2)) / Math.max(image.width, image.height);
  const canvas = element("canvas", { width: Math.ceil(image.width * scale), height: Math.ceil(image.height * scale) });
  const context = Object.assign(canvas.getContext("2d", { willReadFrequently: true }), { imageSmoothingQuality: "high" });
  context.drawImage(image, 0, 0, canvas.width, canvas.height);
  box.replaceChildren(canvas);
  box.classList.add("drawn");
}
