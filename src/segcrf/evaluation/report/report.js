"use strict";

// Scripts in which a word may touch the next word, or a particle.
const UNSPACED = ["Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan"];
const LETTER = `(?![${UNSPACED.map((script) => `\\p{scx=${script}}`).join("")}])[\\p{L}\\p{M}\\p{N}]`;
const WORD_EDGE = `(?:(?<!${LETTER})|(?!${LETTER}))`;

const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");

// Gives the nodes that hold the text itself, and not the labels.
function textNodes(parent) {
  const nodes = [...parent.childNodes].filter((node) => !node.matches?.("small, .rival"));
  return nodes.flatMap((node) => (node instanceof Text ? node : textNodes(node)));
}

const errors = Array.from(document.querySelectorAll("#errors > li"), (item) => {
  const readings = Array.from(item.querySelectorAll(".segcrf-text"), textNodes);
  const text = readings[0].map((node) => node.data).join("");
  return { item, readings, text, kind: [item.dataset.kind], label: item.dataset.labels.split(" ") };
});

// Matches whole words. A capital letter makes case count, so that "US" does not find "us".
function pattern(query) {
  const words = query.split(/\s+/).map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return new RegExp(WORD_EDGE + words.join("\\s+") + WORD_EDGE, query === query.toLowerCase() ? "giu" : "gu");
}

// Gives the node that holds an offset into the text of all the nodes, and the offset within it.
function locate(nodes, offset) {
  for (const node of nodes) {
    if (offset <= node.length) return [node, offset];
    offset -= node.length;
  }
}

function mark(found, wanted) {
  const highlight = new Highlight();
  for (const { text, readings } of wanted ? found : []) {
    for (const match of text.matchAll(wanted)) {
      for (const nodes of readings) {
        const [startContainer, startOffset] = locate(nodes, match.index);
        const [endContainer, endOffset] = locate(nodes, match.index + match[0].length);
        highlight.add(new StaticRange({ startContainer, startOffset, endContainer, endOffset }));
      }
    }
  }
  CSS.highlights.set("found", highlight);
}

function having(some, name, value = byId(name).value) {
  return value ? some.filter((error) => error[name].includes(value)) : some;
}

// Says in each option how many errors choosing it would show.
function count(some, name) {
  for (const option of byId(name).options) {
    option.label = `${option.text} (${number(having(some, name, option.value).length)})`;
  }
}

function filter() {
  const query = byId("text").value.trim();
  const wanted = query && pattern(query);
  const matching = wanted ? errors.filter((error) => error.text.search(wanted) >= 0) : errors;
  const found = new Set(having(having(matching, "kind"), "label"));
  for (const error of errors) error.item.hidden = !found.has(error);
  count(having(matching, "label"), "kind");
  count(having(matching, "kind"), "label");
  byId("shown").value = `${number(found.size)} of ${number(errors.length)} shown`;
  mark(found, wanted);
}

if (errors.length) {
  document.addEventListener("input", filter);
  document.addEventListener("input", () => byId("errors").closest("section").scrollIntoView());
  // Not at once: a browser restores the controls' values after the script has run.
  window.addEventListener("pageshow", filter);
}
