// Conveniences only: the report reads the same without them.
const cellsOf = (table) =>
  [...table.rows].map((row) =>
    [...row.cells].map((cell) => {
      const text = cell.textContent.trim().replace(/\s+/g, " ");
      if (cell.matches("td.number")) {
        // As a spreadsheet reads numbers: no commas, a plain minus, and e for a power of ten.
        return text
          .replace(/(?<=\d),(?=\d{3})/g, "")
          .replace(/×10([⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+)/g, (_, power) => "e" + power.normalize("NFKC"))
          .replaceAll("−", "-");
      }
      // A spreadsheet would run such text as a formula.
      return /^[=+\-@＝＋－＠]/.test(text) ? "'" + text : text;
    }),
  );

const joined = (table, separator) =>
  cellsOf(table)
    .map((row) => row.map((cell) => (/[",]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell)))
    .map((row) => row.join(separator) + "\r\n")
    .join("");

function copy(table) {
  // Unlike navigator.clipboard, this works in a notebook's frame and over plain HTTP too.
  const plain = document.createElement("table");
  for (const row of cellsOf(table)) {
    const line = plain.insertRow();
    for (const cell of row) line.insertCell().textContent = cell;
  }
  const fill = (event) => {
    event.clipboardData.setData("text/plain", joined(table, "\t"));
    event.clipboardData.setData("text/html", plain.outerHTML);
    event.preventDefault();
  };
  document.addEventListener("copy", fill);
  const done = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  return done ? "Copied" : "Not allowed";
}

function save(table, name) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(["\ufeff" + joined(table, ",")], { type: "text/csv" }));
  link.download = name + ".csv";
  link.click();
  return "Saved";
}

for (const block of document.querySelectorAll(".table")) {
  const tools = document.createElement("p");
  tools.className = "tools";
  for (const [label, action] of [["Copy", copy], ["Save as CSV", save]]) {
    const button = tools.appendChild(document.createElement("button"));
    button.textContent = label;
    button.setAttribute("aria-label", `${label}: ${block.id.replace("-", " ")}`);
    button.addEventListener("click", () => {
      button.textContent = action(block.querySelector("table"), block.id);
      setTimeout(() => (button.textContent = label), 1500);
    });
  }
  block.append(tools);
}

// A link into the appendix unfolds its section, and so does printing.
const unfold = (node) => node?.querySelectorAll("details").forEach((fold) => (fold.open = true));
const follow = () => unfold(document.getElementById(location.hash.slice(1)));
addEventListener("hashchange", follow);
addEventListener("beforeprint", () => unfold(document));
follow();

// The contents mark the section that is being read.
const links = new Map([...document.querySelectorAll("nav a")].map((a) => [a.hash.slice(1), a]));
const watcher = new IntersectionObserver(
  (changes) => {
    for (const change of changes.filter((one) => one.isIntersecting)) {
      for (const [id, link] of links) link.classList.toggle("here", id === change.target.id);
    }
  },
  { rootMargin: "-15% 0px -80% 0px" },
);
for (const section of document.querySelectorAll("section[id]")) watcher.observe(section);
