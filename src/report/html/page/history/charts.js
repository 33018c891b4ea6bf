// A chart of each statistic over the commits, for the corpus, an app or one shader.

const PLOT = { left: 58, top: 10, width: 540, height: 120 };
const MAX_OFFERED_KEYS = 50;

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const across = (store, mark) => PLOT.left + (store.marks[mark].position / (store.marks.at(-1).position || 1)) * PLOT.width;

/** The axes, with the least and the largest value, some dates, and the starts of segments. */
function frame(store, label, [low, high]) {
  const { left, top, width, height } = PLOT;
  const text = (x, y, anchor, words) => shape("text", { x, y, style: `text-anchor:${anchor}` }, words);
  const short = new Intl.NumberFormat("en", { notation: high >= 1e6 ? "compact" : "standard", maximumSignificantDigits: 6, useGrouping: false });
  const svg = shape("svg", { viewBox: "0 0 606 152", role: "img", "aria-label": label });
  svg.append(
    shape("path", { class: "grid", d: `M${left} ${top}h${width}M${left} ${top + height / 2}h${width}` }),
    shape("path", { class: "axis", d: `M${left} ${top + height}h${width}` }),
    text(left - 8, top + 3, "end", short.format(high)),
    text(left - 8, top + height + 3, "end", short.format(low)),
    text(left, 148, "start", store.marks[0].date),
    text(left + width, 148, "end", store.marks.at(-1).date),
  );
  for (const third of [1 / 3, 2 / 3]) {
    const mark = store.marks.findIndex((_, index) => Math.abs(across(store, index) - left - third * width) < 40);
    if (mark >= 0) svg.append(text(across(store, mark), 148, "middle", store.marks[mark].date));
  }
  store.marks.forEach(({ segment }, mark) => {
    if (segment) svg.append(shape("path", { class: "break", d: `M${across(store, mark)} ${top - 6}v${height + 6}` }, shape("title", {}, segment)));
  });
  return svg;
}

function marker(store, mark, y, tone, words) {
  const { commit, subject } = store.marks[mark];
  const place = { cx: across(store, mark).toFixed(1), cy: y.toFixed(1), r: store.marks.length > 100 ? 2.5 : 4.5 };
  return shape("circle", { ...place, class: tone, "data-commit": commit }, shape("title", {}, `${commit} ${subject}\n${words}`));
}

function card(title, aside, svg) {
  const bar = element("div", { className: "bar" }, element("h3", {}, title), aside);
  return element("div", { className: "box card" }, bar, svg);
}

/** Every step is here, even one that moves no sum. */
function stepsCard(store) {
  const most = store.marks.reduce((most, { step }) => Math.max(most, step?.affected ?? 0), 1);
  const svg = frame(store, "The shaders that each step affected", [0, most]);
  store.marks.forEach(({ step }, mark) => {
    if (!step) return;
    const y = PLOT.top + PLOT.height * (1 - step.affected / most);
    svg.append(
      shape("path", { class: "axis", d: `M${across(store, mark)} ${PLOT.top + PLOT.height}V${y}` }),
      marker(store, mark, y, "same", `${counted(step.affected, "shader")} affected`),
    );
  });
  return card("Affected shaders", "", svg);
}

/** `turns` are each a mark, the value from there on, and the part of the change that is the compiler's. */
function statisticCard(store, { name, moreIsBetter }, turns) {
  const values = turns.map(([, value]) => value).filter((value) => value !== null);
  const [low, high] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b)));
  const up = (value) => PLOT.top + PLOT.height * (high > low ? (high - value) / (high - low) : 0.5);
  const toneFor = (delta) => (!delta ? "same" : delta > 0 === moreIsBetter ? "better" : "worse");
  const svg = frame(store, `${name}, from ${values[0]} to ${values.at(-1)}`, [low, high]);
  let [path, last, own] = ["", null, 0];
  const markers = [];
  for (const [mark, value, delta] of turns) {
    const x = across(store, mark).toFixed(1);
    if (last !== null) path += `H${x}`;
    if (value !== null) path += last === null || startsSegment(store, mark) ? `M${x} ${up(value)}` : `V${up(value)}`;
    if (store.marks[mark].step && (value ?? last) !== null) {
      markers.push(marker(store, mark, up(value ?? last), toneFor(delta), `${name}: ${last ?? "none"} → ${value ?? "none"}`));
    }
    [last, own] = [value, exact(own + (delta ?? 0))];
  }
  if (last !== null) path += `H${PLOT.left + PLOT.width}`;
  svg.append(shape("path", { class: "curve", d: path }), ...markers);
  const words = element("small", {}, `${toneFor(own)}, over all steps`);
  return card(name, element("b", { className: toneFor(own) }, `${signed(own)} `, words), svg);
}

/** The shaders whose keys have each of the words of `typed`, or the one that has just this key. */
async function findShaders(store, typed, app) {
  const words = typed.toLowerCase().split(/\s+/).filter(Boolean);
  const all = [...store.apps.keys()];
  const named = all.filter((index) => typed.startsWith(`${store.apps[index]}/`));
  const found = [];
  for (const index of named.length ? named : app < 0 ? all : [app]) {
    // Searching the whole corpus must not keep all of it.
    const { shaders } = await (named.length || app >= 0 ? store.app : store.shadersOf)(index);
    for (const [row, shader] of shaders.entries()) {
      const key = `${store.apps[index]}/${shader}`;
      if (key === typed) return [{ key, index, row }];
      if (found.length <= MAX_OFFERED_KEYS && words.every((word) => key.toLowerCase().includes(word))) found.push({ key, index, row });
    }
    if (found.length > MAX_OFFERED_KEYS && !named.length) break;
  }
  return found;
}

class Charts {
  constructor(section, store) {
    Object.assign(this, { section, store, form: section.querySelector("form") });
    store.shadersOf = once(async (index) => ({ shaders: (await store.unpackApp(index)).shaders }));
    for (const name of store.apps) this.form.elements.of.add(new Option(name, name));
    this.form.addEventListener("submit", (event) => event.preventDefault());
    this.form.addEventListener("input", ({ target: { name, value } }) => {
      go({ anchor: section.id, key: "", [name]: value }, name === "key" ? name : "");
    });
  }

  async show({ of = "", key = "" }) {
    const part = JSON.stringify([of, key]);
    if (part === this.shown) return;
    this.shown = part;
    const { store, form } = this;
    choose(form.elements.of, of);
    if (form.elements.key.value !== key) form.elements.key.value = key;
    const app = store.apps.indexOf(of);
    const found = key.trim() ? await findShaders(store, key.trim(), app) : [];
    let [scope, sums] = ["The sums over the whole corpus.", store.sums];
    if (found.length === 1) {
      const [{ key, index, row }] = found;
      [scope, sums] = [`The values of ${key}.`, turnsOf(store, await store.app(index), row)];
    } else if (key.trim()) {
      [scope, sums] = [found.length ? "Several shaders fit; type more of the key." : "No shader has such a key.", {}];
    } else if (of) {
      [scope, sums] = app < 0 ? ["There is no such app.", {}] : [`The sums over ${of}.`, (await store.app(app)).sums];
    }
    if (part !== this.shown) return;
    form.querySelector("datalist").replaceChildren(...found.slice(0, MAX_OFFERED_KEYS).map(({ key }) => new Option(key)));
    const known = store.statistics.filter(({ column }) => sums[column]);
    const moved = known.filter(({ column }) => sums[column].some(([mark], index) => index > 0 && store.marks[mark].step));
    const still = known.filter((statistic) => !moved.includes(statistic)).map(({ name, column }) => `${name} ${sums[column].at(-1)[1] ?? "none"}`);
    this.section.querySelector(".scope").textContent = still.length ? `${scope} No step moved these: ${still.join(", ")}.` : scope;
    const cards = moved.map((statistic) => statisticCard(store, statistic, sums[statistic.column]));
    this.section.querySelector(".cards").replaceChildren(...(sums === store.sums ? [stepsCard(store)] : []), ...cards);
  }
}
