// One target's history. An app's shaders are decoded only when they are needed.

/** The column that says that a shader is there: with 0 if it is stable, and else with 1. */
const IS_UNSTABLE = 0;

const unpackById = (id) => unpack(document.getElementById(id).textContent);

async function loadStore(panel) {
  const store = await unpackById(`data-${panel.id}`);
  // Where a segment starts, a commit has two points.
  store.marks.forEach((mark, index) => {
    const earlier = store.marks[index - 1];
    mark.id = earlier?.commit === mark.commit ? `${earlier.id}s` : mark.commit;
  });
  store.markOf = (id) => store.marks.findIndex((mark) => mark.id === id);
  store.statistics = store.quantities.filter(({ isHash }) => !isHash);
  store.unpackApp = async (index) => {
    const app = await unpackById(`data-${panel.id}-${index}`);
    for (const { rows } of app.changes) for (let at = 1; at < rows.length; at++) rows[at] += rows[at - 1];
    return app;
  };
  store.app = once(store.unpackApp);
  return store;
}

const startsSegment = (store, mark) => mark === 0 || Boolean(store.marks[mark].segment);

/** Every shader's values in one app, as changes are applied to them. */
class Values {
  constructor(store, app) {
    this.store = store;
    const columns = (Type) => Array.from({ length: store.quantities.length + 1 }, () => new Type(app.shaders.length));
    [this.values, this.present] = [columns(Float64Array), columns(Uint8Array)];
  }

  apply({ mark, rows, cells }) {
    const forgets = startsSegment(this.store, mark);
    for (const [column, deltas] of Object.entries(cells)) {
      const [values, present] = [this.values[column], this.present[column]];
      for (let at = 0; at < rows.length; at++) {
        const delta = deltas[at];
        present[rows[at]] = delta !== null;
        if (delta) values[rows[at]] = Number.isInteger(delta) ? values[rows[at]] + delta : exact(values[rows[at]] + delta);
        else if (delta === null && forgets) values[rows[at]] = 0;
      }
    }
  }

  /** Or null. */
  get(column, row) {
    return this.present[column][row] ? this.values[column][row] : null;
  }

  copy() {
    const [values, present] = [this.values, this.present].map((columns) => columns.map((column) => column.slice()));
    return Object.assign(Object.create(Values.prototype), this, { values, present });
  }
}

/** One shader's values in the form of an app's sums. While it fails, it has null. */
function turnsOf(store, app, row) {
  const values = new Values(store, app);
  const sums = {};
  for (const change of app.changes.filter(({ rows }) => rows.includes(row))) {
    const before = store.statistics.map(({ column }) => values.get(column, row));
    values.apply(change);
    const isCompared = !startsSegment(store, change.mark) && values.get(IS_UNSTABLE, row) === 0;
    store.statistics.forEach(({ column }, index) => {
      const [old, now] = [before[index], values.get(column, row)];
      const delta = isCompared && old !== null && now !== null ? exact(now - old) : null;
      if (old !== now) (sums[column] ??= []).push([change.mark, now, delta]);
    });
  }
  return sums;
}
