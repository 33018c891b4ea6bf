// What both pages use to decode figures and to build elements. Text only ever becomes text nodes.
"use strict";

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Decodes what rows.rs packed. */
async function unpack(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  const json = new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"));
  return new Response(json).json();
}

/** Makes a table's columns ready to be searched by key. */
function indexed(data) {
  data.keys = data.shader.map((shader, row) => `${data.apps[data.app[row]]}/${shader}`);
  data.code = new Map(data.code.map((code) => [code.key, code]));
  return data;
}

/** Wraps `make` so that it is called only once for each key. */
function once(make) {
  const made = new Map();
  return (key) => {
    if (!made.has(key)) made.set(key, make(key));
    return made.get(key);
  };
}

/** Selects `value`, even if it was not on offer: a table that was cut may lack an app. */
function choose(select, value = "") {
  if (![...select.options].some((option) => option.value === value)) select.add(new Option(value, value));
  select.value = value;
}

const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

const shellWord = (word) => (/^\w[\w/.:+@-]*$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** Text with a button that copies it. */
function copyable(title, text, className = "wrapped") {
  const button = element("button", { ariaLive: "polite" }, "Copy");
  button.dataset.copy = "";
  const bar = element("div", { className: "bar" }, element("p", {}, title), button);
  return element("div", { className: "box command" }, bar, element("pre", { className, tabIndex: 0 }, text));
}

async function copy(button) {
  const own = button.closest(".command, .box").querySelector("pre");
  const blocks = button.dataset.copy ? [...document.querySelectorAll(button.dataset.copy)] : [own];
  button.dataset.label ??= button.textContent;
  try {
    await navigator.clipboard.writeText(blocks.map((block) => block.textContent).join("\n"));
    button.textContent = "Copied";
  } catch {
    // Browsers withhold the clipboard from a page served over plain HTTP.
    getSelection().selectAllChildren(own);
    button.textContent = blocks.length === 1 && document.execCommand("copy") ? "Copied" : "Selected: copy it";
  }
  setTimeout(() => (button.textContent = button.dataset.label), 3000);
}

/** Scrolls a table sideways until `cell` is clear of the sticky first column. */
function reveal(cell) {
  const holder = cell?.closest(".scroll");
  if (!holder || cell.cellIndex === 0) return;
  const { left, right } = cell.getBoundingClientRect();
  const start = cell.parentElement.cells[0].getBoundingClientRect().right;
  const end = holder.getBoundingClientRect().left + holder.clientWidth;
  holder.scrollLeft += Math.min(Math.floor(left - start), Math.max(0, Math.ceil(right - end)));
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-copy]")) copy(target);
});
document.addEventListener("focusin", ({ target }) => {
  // The browser scrolls to the focus only after this event.
  setTimeout(() => reveal(target.closest(".heat tr > *, .rows tr > *")));
});

const signed = (number) => (number > 0 ? `+${number}` : `${number}`);

/** Statistics have six decimals at most. */
const exact = (number) => Number(number.toFixed(6));

/** The other formats round an exact tie to even, where `toFixed` would round it up. */
function twoDecimals(size) {
  // Only an odd count of eighths is exactly between two hundredths.
  const isTie = Math.abs(size * 8) % 2 === 1;
  return (isTie ? Math.round(size * 50) / 50 : size).toFixed(2);
}

function percentText(base, head) {
  const size = base ? twoDecimals(Math.abs((head / base - 1) * 100)) : "inf";
  return `${head > base ? "+" : "-"}${size}%`;
}

/** Each way to measure a shader's change in a statistic, as a number and as text. */
const MEASURES = {
  delta: {
    of: (statistic, row) => statistic.delta[row] ?? 0,
    text: (statistic, row) => signed(statistic.delta[row]),
  },
  percent: {
    of: ({ before, delta }, row) => (delta[row] ? (delta[row] / Math.abs(before[row])) * 100 : 0),
    text: ({ before, delta }, row) => percentText(before[row], exact(before[row] + delta[row])),
  },
};

function toneFor(delta, moreIsBetter) {
  // A counter has no direction.
  if (moreIsBetter === null) return "same";
  if (!delta) return "same";
  const rises = delta > 0;
  return rises === moreIsBetter ? "better" : "worse";
}

const toneOf = (statistic, row) => toneFor(statistic.delta[row], statistic.moreIsBetter);

function valuesOf({ before, delta }, row) {
  return [before[row], exact(before[row] + delta[row])].map(String);
}
