// One request brings every span down to the lowest threshold, so the slider needs no more.
// Users' text and labels only ever become text nodes.

const READINGS = 5;
const CHANGES_SHOWN = 4;
const MAX_CHARACTERS = 20_000;
const MAX_SPANS = 2_000;
const LETTER_REACH = 100;
const PAUSE_MILLISECONDS = 200;
const IS_NESTED = "nested" in document.body.dataset; // Whether the model's spans may lie in one another.

const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");

let edits = 0;
let answer = { edits }; // The edit that it answers and, unless the text was blank, what `tag` gives.
let reading = null; // The one that is chosen, instead of the threshold.
let busy = false;
let timer;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// The hash of html/palette.py, so that a label has the colour that it has in a report.
function hue(label) {
  return Array.from(label).reduce((hash, character) => ((hash + character.codePointAt(0)) * 47) % 359, 0);
}

function labelled(tag, properties, span, ...children) {
  const label = element("small", {}, element("bdi", {}, span.label), ` ${span.probability.toFixed(2)}`);
  const made = element(tag, properties, ...children, label);
  made.style.setProperty("--hue", hue(span.label));
  return made;
}

function excludes(a, b) {
  const nest = (a.start - b.start) * (a.end - b.end) <= 0;
  return a.start < b.end && b.start < a.end && !(IS_NESTED && nest);
}

// Picks spans that can stand together, likeliest first. Gives them in order, each with the others that it shut out.
function choose(spans) {
  const byPlace = (a, b) => a.span.start - b.span.start || b.span.end - a.span.end;
  const groups = [];
  for (const span of [...spans].sort((a, b) => b.probability - a.probability).slice(0, MAX_SPANS)) {
    const [owner] = groups.filter((group) => excludes(group.span, span)).sort(byPlace);
    if (owner) owner.rivals.push(span);
    else groups.push({ span, rivals: [] });
  }
  return groups.sort(byPlace);
}

// Gives the letter whose direction the word or number before `end` has. Punctuation has none of its own.
function lastLetter(characters, end) {
  const before = characters.slice(Math.max(end - LETTER_REACH, 0), end).join("");
  return before.match(/(\p{L})([^\p{L}\n]*[\p{M}\p{N}])?$/u)?.[1] ?? "";
}

function highlighted(text, spans) {
  const characters = Array.from(text); // Offsets count code points, and a string's indices count UTF-16 units.
  const waiting = choose(spans).reverse();

  // Gives the nodes of a range, and takes the spans in it from those that wait.
  function draw(start, end) {
    const nodes = [];
    while (waiting.at(-1)?.span.start < end) {
      const { span, rivals } = waiting.pop();
      const mark = labelled("mark", {}, span, ...draw(span.start, span.end));
      mark.dataset.lastLetter = lastLetter(characters, span.end);
      nodes.push(characters.slice(start, span.start).join(""), mark);
      for (const rival of rivals) {
        nodes.push(labelled("span", { className: "rival" }, rival, "or ", element("bdi", {}, rival.text)));
      }
      start = span.end;
    }
    return [...nodes, characters.slice(start, end).join("")];
  }

  const result = document.createDocumentFragment();
  result.append(...draw(0, characters.length));
  return result;
}

// Lists, after a word such as "with", the spans of one reading that another lacks.
function changes(word, spans, others) {
  const key = (span) => `${span.start} ${span.end} ${span.label}`;
  const known = new Set(others.map(key));
  const changed = spans.filter((span) => !known.has(key(span)));
  const quoted = (span) => [labelled("mark", { dir: "auto" }, span, span.text), " "];
  const shown = changed.slice(0, CHANGES_SHOWN).flatMap(quoted);
  if (changed.length > CHANGES_SHOWN) shown.push(`and ${changed.length - CHANGES_SHOWN} more `);
  return changed.length ? [`${word} `, ...shown] : [];
}

function percent(probability) {
  return probability < 0.001 ? "<0.1%" : `${(100 * probability).toFixed(1)}%`;
}

function readingChoice(each, rank, [best]) {
  const gained = changes("with", each.spans, best.spans);
  const lost = changes(gained.length ? "instead of" : "without", best.spans, each.spans);
  const difference = rank ? [...gained, ...lost] : ["the likeliest reading"];
  return element(
    "label",
    {},
    element("input", { type: "radio", name: "view", onchange: () => view(each) }),
    element("span", { className: "chance" }, percent(each.probability)),
    element("span", { className: "segcrf-text" }, ...difference),
  );
}

function view(chosen) {
  reading = chosen;
  if (!reading) byId("by-threshold").checked = true;
  byId("result").replaceChildren(answer.record ? highlighted(answer.record.text, spansInView()) : "");
  showState();
}

function spansInView() {
  return reading?.spans ?? answer.record.spans.filter((span) => span.probability >= byId("threshold").valueAsNumber);
}

// The only writer of the status, so that it is always about the text that is in the box.
function showState() {
  const threshold = byId("threshold").valueAsNumber.toFixed(2);
  const waiting = answer.edits < edits;
  const failed = !waiting && Boolean(answer.error);
  byId("threshold-value").textContent = threshold;
  byId("status").textContent = waiting ? "Tagging…" : (answer.error ?? summary(threshold));
  byId("status").classList.toggle("failed", failed);
  byId("retry").hidden = !failed;
  byId("found").hidden = !answer.record;
  byId("found").setAttribute("aria-busy", waiting);
}

function summary(threshold) {
  if (!answer.record) return "";
  const count = spansInView().length;
  const source = reading ? "in this reading" : `at ${threshold} or more`;
  const sentences = [`${number(count)} ${count === 1 ? "span" : "spans"} ${source}`];
  if (count > MAX_SPANS) sentences.push(`Only the ${number(MAX_SPANS)} likeliest are shown`);
  if (answer.sent < answer.length) {
    sentences.push(`Only the first ${number(answer.sent)} of ${number(answer.length)} characters are tagged here`);
    sentences.push("For the whole text, use segcrf tag");
  }
  return sentences.join(". ") + (sentences.length > 1 ? "." : "");
}

async function request(text) {
  const token = byId("token").value.replace(/[^!-~]/g, " ").trim(); // A header holds only ASCII, as tokens do.
  const response = await fetch("tag", {
    method: "POST",
    headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
    body: JSON.stringify({ texts: [text], threshold: Number(byId("threshold").min), n_best: READINGS }),
  }).catch(() => {
    throw new Error("The service does not answer. Check that it is running.");
  });
  if (response.status === 401) {
    byId("access").hidden = false;
    throw new Error(token ? "That token is wrong." : "This service needs its token.");
  }
  const body = await response.json().catch(() => null);
  if (body?.results) return body.results[0];
  const error = new Error(body?.detail ?? `The service answered with status ${response.status}.`);
  throw Object.assign(error, { tooLong: response.status === 413 || error.message.startsWith("n_best times") });
}

// Gives at most `limit` characters, up to the end of a line, a sentence or a word if one is near.
function beginning(characters, limit) {
  if (characters.length <= limit) return characters;
  const ends = ["\n", "。", ".", " "].map((mark) => characters.lastIndexOf(mark, limit - 1) + 1);
  return characters.slice(0, ends.find((end) => end > 0.9 * limit) ?? limit);
}

// Tags as much as the page can draw, or less if the service or a proxy in front of it has a lower limit.
async function tag(characters, limit = MAX_CHARACTERS) {
  const sent = beginning(characters, limit);
  try {
    return { record: await request(sent.join("")), sent: sent.length, length: characters.length };
  } catch (error) {
    return error.tooLong && sent.length > 1 ? tag(characters, Math.floor(sent.length / 2)) : { error: error.message };
  }
}

// One request at a time: typing never queues up work, and a late answer never replaces a newer one.
async function refresh() {
  if (busy || answer.edits === edits) return;
  busy = true;
  const [asked, text] = [edits, byId("text").value];
  answer = { edits: asked, ...(text.trim() && (await tag(Array.from(text)))) };
  busy = false;
  byId("readings").replaceChildren(...(answer.record?.alternatives.map(readingChoice) ?? []));
  view(null);
  refresh();
}

function edited() {
  edits += 1;
  clearTimeout(timer);
  if (byId("text").value.trim()) timer = setTimeout(refresh, PAUSE_MILLISECONDS);
  else refresh();
  showState();
}

byId("text").addEventListener("input", edited);
byId("token").addEventListener("input", edited);
byId("retry").addEventListener("click", edited);
byId("threshold").addEventListener("input", () => view(null));
byId("by-threshold").addEventListener("change", () => view(null));
// Not at once: on Back, a browser restores the text and the slider after the script has run.
window.addEventListener("pageshow", edited);
