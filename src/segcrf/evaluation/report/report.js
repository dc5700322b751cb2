"use strict";

const errors = document.querySelectorAll("#errors > li");
const [kind, label, text, shown] = ["kind", "label", "text", "shown"].map((id) => document.getElementById(id));

function filter() {
  const wanted = text.value.trim().toLowerCase();
  let count = 0;
  for (const error of errors) {
    const matches =
      (!kind.value || error.dataset.kind === kind.value) &&
      (!label.value || error.dataset.labels.split(" ").includes(label.value)) &&
      error.dataset.text.toLowerCase().includes(wanted);
    error.hidden = !matches;
    count += matches;
  }
  shown.value = `${count.toLocaleString("en")} of ${errors.length.toLocaleString("en")} shown`;
}

if (errors.length) {
  document.addEventListener("input", filter);
  // Not at once: a browser restores the controls' values after the script has run.
  window.addEventListener("pageshow", filter);
}
