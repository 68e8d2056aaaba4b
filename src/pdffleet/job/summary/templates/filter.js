const [filters, search, state, operation, shown] =
  ["filters", "search", "status", "operation", "shown"].map((id) => document.getElementById(id));
const lines = [...document.getElementById("lines").children];
let texts;

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  texts ??= lines.map((line) => line.textContent.toLowerCase());
  let count = 0;
  lines.forEach((line, index) => {
    const wanted =
      (!state.value || line.classList.contains(state.value)) &&
      (!operation.value || line.dataset.operation === operation.value) &&
      words.every((word) => texts[index].includes(word));
    line.hidden = !wanted;
    count += wanted;
  });
  shown.value = `${count.toLocaleString("en")} of ${lines.length.toLocaleString("en")}`;
}

filters.addEventListener("input", filter);
addEventListener("pageshow", filter); // going back restores the fields
filters.hidden = false;
