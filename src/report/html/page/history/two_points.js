// The comparison of two points, by the rules of `shaderstat report`.

/** An app's values at both marks, and the rows that changed where a segment starts between them. */
function valuesAt(store, app, marks) {
  const [first, last] = [Math.min(...marks), Math.max(...marks)];
  const values = new Values(store, app);
  for (const change of app.changes) if (change.mark <= first) values.apply(change);
  const earlier = values.copy();
  const foreign = new Set();
  for (const change of app.changes.filter(({ mark }) => mark > first && mark <= last)) {
    values.apply(change);
    if (startsSegment(store, change.mark)) for (const row of change.rows) foreign.add(row);
  }
  return marks[0] <= marks[1] ? [earlier, values, foreign] : [values, earlier, foreign];
}

/** Gives the affected shaders as a report's table has them, and counts the others. */
async function compareMarks(store, marks, isWanted) {
  const statistics = store.statistics.map((statistic) => ({ ...statistic, before: [], delta: [] }));
  const data = { apps: [], app: [], shader: [], statistics, code: [], matched: 0, foreign: 0, oneSided: 0, unstable: 0 };
  for (const [index, name] of store.apps.entries()) {
    if (!isWanted()) return undefined;
    const app = await store.unpackApp(index);
    const [before, after, foreign] = valuesAt(store, app, marks);
    app.shaders.forEach((shader, row) => {
      const sides = [before.get(IS_UNSTABLE, row), after.get(IS_UNSTABLE, row)];
      const pair = ({ column }) => (before.present[column][row] && after.present[column][row] ? [before.values[column][row], after.values[column][row]] : null);
      if (sides[0] === null && sides[1] === null) return;
      if (foreign.has(row)) return void data.foreign++;
      if (sides.includes(null)) return void data.oneSided++;
      data.matched++;
      if (!store.quantities.map(pair).some((values) => values && values[0] !== values[1])) return;
      if (sides.includes(1)) return void data.unstable++;
      if (data.apps.at(-1) !== name) data.apps.push(name);
      data.app.push(data.apps.length - 1);
      data.shader.push(shader);
      for (const statistic of statistics) {
        const values = pair(statistic);
        statistic.before.push(values && values[0]);
        statistic.delta.push(values && exact(values[1] - values[0]));
      }
    });
  }
  return indexed(data);
}

function blockOf({ keys, matched, statistics }) {
  let text = `Totals from ${keys.length} (${twoDecimals((keys.length / (matched || 1)) * 100)}% of ${matched}) affected shaders:\n`;
  const sum = (values) => exact(values.reduce((sum, value) => sum + value, 0));
  for (const { name, moreIsBetter, before, delta } of statistics) {
    const [start, rises, falls] = [before, delta.filter((it) => it > 0), delta.filter((it) => it < 0)].map(sum);
    // In this block, a change to zero is infinite too.
    const percent = (change) => (exact(start + change) ? percentText(start, exact(start + change)) : "-inf%");
    const split = rises && falls ? `; split: ${(moreIsBetter ? [rises, falls] : [falls, rises]).map(percent).join(", ")}` : "";
    if (exact(rises + falls)) text += `${name}: ${start} -> ${exact(start + rises + falls)} (${percent(rises + falls)})${split}\n`;
  }
  return text;
}

class TwoPoints {
  constructor(section, store) {
    Object.assign(this, { section, store, form: section.querySelector(".points"), table: new ShaderTable(section) });
    const { from, to } = this.form.elements;
    for (const { id, commit, date, subject, segment } of store.marks.toReversed()) {
      for (const select of [from, to]) select.add(new Option(`${date} ${commit} ${segment ?? subject}`, id));
    }
    for (const kind of ["input", "submit"]) {
      this.form.addEventListener(kind, (event) => {
        event.preventDefault();
        this.table.go({ from: from.value, to: to.value, page: "" });
      });
    }
  }

  async show(view) {
    const part = JSON.stringify([view.from, view.to]);
    if (part !== this.shown) {
      this.shown = part;
      this.done = this.compare(view, () => part === this.shown);
    }
    await this.done;
    if (this.data) this.table.show(address());
  }

  async compare(view, isWanted) {
    const { store, section } = this;
    const marks = [view.from, view.to].map(store.markOf);
    const ends = [store.marks[marks[0]] ?? store.marks[0], store.marks[marks[1]] ?? store.marks.at(-1)];
    const [result, shaders] = [".result", ".shaders"].map((selector) => section.querySelector(selector));
    [this.form.elements.from.value, this.form.elements.to.value] = ends.map(({ id }) => id);
    [this.data, shaders.hidden] = [undefined, true];
    if (marks.includes(-1)) return result.replaceChildren(view.from || view.to ? "This history has no such point." : "");
    result.replaceChildren("Comparing…");
    const data = await compareMarks(store, marks, isWanted);
    if (!isWanted()) return;
    const remarks = [
      [data.foreign, "changed where a new segment starts, which is not the compiler's doing"],
      [data.oneSided, "failed or did not exist at one of the points"],
      [data.unstable, "differed between identical compiles too"],
    ];
    const notice = ([count, why]) => element("p", { className: "notice" }, `In no sum: ${counted(count, "shader")} that ${why}.`);
    const command = `shaderstat report ${storedRuns(store, ends.map(({ commit }) => commit))}`;
    result.replaceChildren(
      ...remarks.filter(([count]) => count).map(notice),
      element("div", { className: "pair" }, copyable("Their block", `${store.heading}\n${blockOf(data)}`, "commit"), copyable("For the whole report:", command)),
    );
    this.options = ends[1].options && `${ends[1].options} --base=rev:${ends[0].commit} --head=rev:${ends[1].commit}`;
    [this.data, shaders.hidden] = [data, !data.keys.length];
    this.table.load(data);
  }
}
