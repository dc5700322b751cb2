// One request brings every span down to the lowest threshold, so the slider needs no more.
// Users' text and labels only ever become text nodes.

const READINGS = 5;
const CHANGES_SHOWN = 4;
const PAUSE_MILLISECONDS = 200;
const GOLDEN_ANGLE = 137.5;

const byId = (id) => document.getElementById(id);
const hues = new Map();
let record = null;
let timer;
let busy = false;
let stale = false;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function labelled(tag, properties, span, ...children) {
  if (!hues.has(span.label)) hues.set(span.label, (210 + hues.size * GOLDEN_ANGLE) % 360);
  const label = element("small", {}, element("bdi", {}, span.label), ` ${span.probability.toFixed(2)}`);
  const made = element(tag, properties, ...children, label);
  made.style.setProperty("--hue", hues.get(span.label));
  return made;
}

// Picks spans that do not overlap, likeliest first. Gives them in order, each with the others that it shut out.
function choose(spans, length) {
  const owners = new Array(length);
  const groups = [];
  for (const span of [...spans].sort((a, b) => b.probability - a.probability)) {
    const owner = owners.slice(span.start, span.end).find(Boolean);
    if (owner) {
      owner.rivals.push(span);
    } else {
      groups.push({ span, rivals: [] });
      owners.fill(groups.at(-1), span.start, span.end);
    }
  }
  return groups.sort((a, b) => a.span.start - b.span.start);
}

function highlighted(text, spans) {
  const characters = Array.from(text); // Offsets count code points, and a string's indices count UTF-16 units.
  const result = document.createDocumentFragment();
  let position = 0;
  for (const { span, rivals } of choose(spans, characters.length)) {
    result.append(characters.slice(position, span.start).join(""), labelled("mark", {}, span, span.text));
    for (const rival of rivals) {
      result.append(labelled("span", { className: "rival" }, rival, "or ", element("bdi", {}, rival.text)));
    }
    position = span.end;
  }
  result.append(characters.slice(position).join(""));
  return result;
}

// Lists, after a word such as "with", the spans of one reading that another lacks.
function changes(word, spans, others) {
  const key = (span) => `${span.start} ${span.end} ${span.label}`;
  const known = new Set(others.map(key));
  const changed = spans.filter((span) => !known.has(key(span)));
  const shown = changed.slice(0, CHANGES_SHOWN).flatMap((span) => [labelled("mark", {}, span, span.text), " "]);
  if (changed.length > CHANGES_SHOWN) shown.push(`and ${changed.length - CHANGES_SHOWN} more `);
  return changed.length ? [`${word} `, ...shown] : [];
}

function percent(probability) {
  return probability < 0.001 ? "<0.1%" : `${(100 * probability).toFixed(1)}%`;
}

function readingChoice(each, rank, [best]) {
  const gained = changes("with", each.spans, best.spans);
  const lost = changes(gained.length ? "instead of" : "without", best.spans, each.spans);
  const summary = rank ? [...gained, ...lost] : ["the likeliest reading"];
  return element(
    "label",
    {},
    element("input", { type: "radio", name: "view", onchange: () => show(each) }),
    element("span", { className: "chance" }, percent(each.probability)),
    element("span", { className: "segcrf-text" }, ...summary),
  );
}

function say(message, failed = false) {
  Object.assign(byId("status"), { textContent: message, className: failed ? "failed" : "" });
}

// Shows one reading or, given none, the spans that reach the threshold.
function show(reading) {
  const threshold = byId("threshold").valueAsNumber;
  byId("threshold-value").textContent = threshold.toFixed(2);
  if (!reading) byId("by-threshold").checked = true;
  if (!record) return;
  const spans = reading?.spans ?? record.spans.filter((span) => span.probability >= threshold);
  byId("result").replaceChildren(highlighted(record.text, spans));
  const source = reading ? "in this reading" : `at ${threshold.toFixed(2)} or more`;
  say(`${spans.length} ${spans.length === 1 ? "span" : "spans"} ${source}`);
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
  const answer = await response.json().catch(() => ({}));
  if (!answer.results) throw new Error(answer.detail ?? `The service answered with status ${response.status}.`);
  return answer.results[0];
}

// One request at a time: typing never queues up work, and a late answer never replaces a newer one.
async function refresh() {
  stale = busy;
  if (busy) return;
  busy = true;
  const text = byId("text").value;
  try {
    say(text.trim() && "Tagging…");
    record = text.trim() ? await request(text) : null;
  } catch (error) {
    record = null;
    say(error.message, true);
  }
  busy = false;
  byId("found").hidden = !record;
  byId("readings").replaceChildren(...(record?.alternatives.map(readingChoice) ?? []));
  show();
  if (stale) refresh();
}

for (const id of ["text", "token"]) {
  byId(id).addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(refresh, PAUSE_MILLISECONDS);
  });
}
byId("threshold").addEventListener("input", () => show());
byId("by-threshold").addEventListener("change", () => show());
refresh(); // A browser may have restored the text.
