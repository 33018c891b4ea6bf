// A chart of each statistic over the commits, for the corpus, an app or one shader.

const MAX_OFFERED_KEYS = 50;

const isWithin = (span, mark) => mark >= span.first && mark <= span.last;

/** This chart has every step, even one that moves no sum. `steps` has their affected shaders, by mark. */
function stepsCard(store, span, steps) {
  const shown = [...steps].filter(([mark]) => isWithin(span, mark));
  const most = shown.reduce((most, [, affected]) => Math.max(most, affected), 1);
  const plot = new Plot(store, span, "The shaders that each step affected", [0, most]);
  for (const [mark, affected] of shown) {
    plot.line("axis", `M${plot.across(mark)} ${plot.up(0)}V${plot.up(affected)}`);
    plot.addDot(mark, affected, "same", `${counted(affected, "shader")} affected`);
  }
  return plot.card("Affected shaders", "");
}

/** Each of `curve` is a mark, the value from there on, and the part of the change that is the compiler's. */
function statisticCard(store, span, { name, moreIsBetter }, curve) {
  const points = curve.filter(([mark]) => isWithin(span, mark));
  let last = curve.findLast(([mark]) => mark < span.first)?.[1] ?? null;
  const values = [last, ...points.map(([, value]) => value)].filter((value) => value !== null);
  const range = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b), values[0] ?? 0));
  const plot = new Plot(store, span, `${name}, from ${values[0]} to ${values.at(-1)}`, range);
  let path = last === null ? "" : `M${PLOT.left} ${plot.up(last)}`;
  let compilersPart = 0;
  const dots = [];
  for (const [mark, value, delta] of points) {
    const x = plot.across(mark).toFixed(1);
    if (last !== null) path += `H${x}`;
    if (value !== null) path += last === null || startsSegment(store, mark) ? `M${x} ${plot.up(value)}` : `V${plot.up(value)}`;
    if (store.marks[mark].step && (value ?? last) !== null) {
      dots.push([mark, value ?? last, toneFor(delta, moreIsBetter), `${name}: ${last ?? "none"} → ${value ?? "none"}`]);
    }
    last = value;
    compilersPart = exact(compilersPart + (delta ?? 0));
  }
  if (last !== null) path += `H${PLOT.left + PLOT.width}`;
  plot.line("curve", path);
  for (const dot of dots) plot.addDot(...dot);
  const tone = toneFor(compilersPart, moreIsBetter);
  const remark = element("small", {}, `${tone}, over these steps`);
  return plot.card(name, element("b", { className: tone }, `${signed(compilersPart)} `, remark));
}

/** The shaders whose keys have each of the words of `typed`, or the one that has just this key. */
async function findShaders(store, typed, app) {
  const words = typed.toLowerCase().split(/\s+/).filter(Boolean);
  const all = [...store.apps.keys()];
  const named = all.filter((index) => typed.startsWith(`${store.apps[index]}/`));
  let searched = all;
  if (named.length) searched = named;
  else if (app >= 0) searched = [app];
  const found = [];
  for (const index of searched) {
    // A search of the whole corpus keeps only the keys, since all values would fill the memory.
    const { shaders } = searched === all ? await store.shadersOf(index) : await store.app(index);
    for (const [row, shader] of shaders.entries()) {
      const key = `${store.apps[index]}/${shader}`;
      if (key === typed) return [{ key, index, row }];
      if (found.length > MAX_OFFERED_KEYS) continue;
      if (words.every((word) => key.toLowerCase().includes(word))) found.push({ key, index, row });
    }
    if (found.length > MAX_OFFERED_KEYS && !named.length) break;
  }
  return found;
}

/** The sums to draw, the steps that moved them, and the sentence that says what they are. `found` fit `key`. */
async function chosenSums(store, appName, key, found) {
  if (found.length === 1) {
    const [shader] = found;
    const app = await store.app(shader.index);
    return { scope: `The values of ${shader.key}.`, sums: sumsOfShader(store, app, shader.row) };
  }
  if (found.length > 1) return { scope: "Several shaders fit; type more of the key.", sums: {} };
  if (key) return { scope: "No shader has such a key.", sums: {} };
  if (!appName) return { scope: "The sums over the whole corpus.", sums: store.sums, steps: store.steps };
  if (!store.apps.includes(appName)) return { scope: "There is no such app.", sums: {} };
  const app = await store.app(store.apps.indexOf(appName));
  return { scope: `The sums over ${appName}.`, sums: app.sums, steps: stepsOfApp(store, app) };
}

/** The command for a shader's code at the step with the id `at`, or else at the last step that changed it. */
async function codeCommand(store, { key, index, row }, at) {
  const { changes } = await store.app(index);
  const own = changes.filter(({ mark, rows }) => store.marks[mark].step && rows.includes(row)).map(({ mark }) => store.marks[mark]);
  const mark = own.find(({ commit }) => commit === at) ?? own.at(-1);
  return mark ? showCommand(`Its code at ${mark.commit} is not on this page.`, key, showingOf(mark.options, mark.base, mark.commit)) : "";
}

class Charts {
  constructor(section, store) {
    this.section = section;
    this.store = store;
    this.form = section.querySelector("form");
    store.shadersOf = once(async (index) => ({ shaders: (await store.unpackApp(index)).shaders }));
    for (const name of store.apps) this.form.elements.of.add(new Option(name, name));
    this.form.addEventListener("submit", (event) => event.preventDefault());
    this.form.addEventListener("input", ({ target: { name, value } }) => {
      const dropped = name === "of" ? { key: "", at: "" } : {};
      go({ anchor: section.id, ...dropped, [name]: value }, name === "of" ? "" : name);
    });
    this.form.elements.whole.addEventListener("click", () => go({ anchor: section.id, since: "", until: "" }));
  }

  async show({ of = "", key = "", at = "", since = "", until = "" }) {
    const part = JSON.stringify([of, key, at, since, until]);
    if (part === this.shown) return;
    this.shown = part;
    const { store, form, section } = this;
    choose(form.elements.of, of);
    for (const [name, value] of Object.entries({ key, since, until })) {
      if (form.elements[name].value !== value) form.elements[name].value = value;
    }
    const found = key.trim() ? await findShaders(store, key.trim(), store.apps.indexOf(of)) : [];
    const { scope, sums, steps } = await chosenSums(store, of, key.trim(), found);
    const command = found.length === 1 ? await codeCommand(store, found[0], at) : "";
    if (part !== this.shown) return;
    form.querySelector("datalist").replaceChildren(...found.slice(0, MAX_OFFERED_KEYS).map(({ key }) => new Option(key)));
    section.querySelector(".its-code").replaceChildren(command);
    const span = spanOf(store, since, until);
    const { cards, still } = span ? this.draw(span, sums, steps) : { cards: [], still: [] };
    let remark = span ? "" : " No step lies between these dates.";
    if (still.length) remark = ` No step moved these: ${still.join(", ")}.`;
    section.querySelector(".scope").textContent = scope + remark;
    section.querySelector(".cards").replaceChildren(...cards);
  }

  /** Gives the charts of what moves within `span`, and the values of what does not. */
  draw(span, sums, steps) {
    const { store } = this;
    const cards = steps ? [stepsCard(store, span, steps)] : [];
    const still = [];
    const isStepWithin = (mark) => store.marks[mark].step && isWithin(span, mark);
    for (const statistic of store.statistics.filter(({ column }) => sums[column])) {
      const curve = sums[statistic.column];
      if (curve.some(([mark, sum], index) => index > 0 && sum !== curve[index - 1][1] && isStepWithin(mark))
        || curve.some(([mark, , compared]) => Number.isFinite(compared) && isStepWithin(mark))) {
        cards.push(statisticCard(store, span, statistic, curve));
      } else {
        still.push(`${statistic.name} ${curve.findLast(([mark]) => mark <= span.last)?.[1] ?? "none"}`);
      }
    }
    return { cards, still };
  }
}
