"use strict";

const table = document.getElementById("cases");
const headings = [...table.querySelectorAll(".headings th")];
const cases = [...table.tBodies].map((body) => ({
  body,
  values: [...body.rows[0].cells].map((cell) => cell.dataset.value),
  text: [...body.querySelectorAll("bdi, .flag, .messages")].map((part) => part.textContent).join("\n"),
}));

const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const byNumber = (first, second) => first - second;
const searchable = (text) => text.normalize().toLowerCase();

function sortBy(heading) {
  const column = headings.indexOf(heading);
  const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const compare = heading.classList.contains("name") ? byName : byNumber;
  const filled = cases.filter(({ values }) => values[column] !== undefined);
  const blank = cases.filter(({ values }) => values[column] === undefined);
  filled.sort((first, second) => direction * compare(first.values[column], second.values[column]));
  table.append(...[...filled, ...blank].map(({ body }) => body));
  headings.forEach((other) => other.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
  if (table.getBoundingClientRect().top < 0) table.scrollIntoView();
}

function filterBy(query) {
  for (const { body, text } of cases) body.hidden = !searchable(text).includes(searchable(query));
  const shown = cases.filter(({ body }) => !body.hidden).length;
  document.getElementById("shown").value = query ? `${shown} of ${cases.length} shown` : "";
}

headings.forEach((heading) => heading.addEventListener("click", () => sortBy(heading)));
document.getElementById("filter").addEventListener("input", ({ target }) => filterBy(target.value.trim()));
document.getElementById("show-pictures").addEventListener("change", ({ target }) => {
  table.classList.toggle("without-pictures", !target.checked);
});
