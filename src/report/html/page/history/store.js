// One target's history. An app's shaders are decoded only when they are needed.

/** This column holds 0 for a stable shader, 1 for an unstable one, and null for one that is not there. */
const IS_UNSTABLE = 0;

const unpackById = (id) => unpack(document.getElementById(id).textContent);

async function loadStore(panel) {
  const store = await unpackById(`data-${panel.id}`);
  store.statistics = store.quantities.filter(({ isHash }) => !isHash);
  store.steps = new Map([...store.marks.entries()].filter(([, { step }]) => step).map(([mark, { step }]) => [mark, step.affected]));
  store.unpackApp = async (index) => {
    const app = await unpackById(`data-${panel.id}-${index}`);
    // Each row is stored as its distance from the one before.
    for (const { rows } of app.changes) {
      for (let at = 1; at < rows.length; at++) rows[at] += rows[at - 1];
    }
    return app;
  };
  store.app = once(store.unpackApp);
  return store;
}

const startsSegment = (store, mark) => mark === 0 || Boolean(store.marks[mark].segment);

/**
 * The last mark of the commit whose id starts with `typed`, as `{ mark }`, or else `{ problem }`. The page knows only
 * the commits at which something changed.
 */
function findCommit(store, typed) {
  const start = typed.trim().toLowerCase();
  const fits = ({ fullId }) => start.length >= 4 && fullId.startsWith(start);
  const commits = new Set(store.marks.filter(fits).map(({ fullId }) => fullId));
  if (commits.size === 1) return { mark: store.marks.findLastIndex(fits) };
  if (commits.size > 1) return { problem: `Several commits start with ${typed}; give more of the id.` };
  return { problem: `No step of this history has the id ${typed}. A commit that changed no shader is no step.` };
}

/** The first and the last mark between two dates, either of which may be missing. Gives null if there is none. */
function spanOf(store, since, until) {
  const first = store.marks.findIndex(({ date }) => !since || date >= since);
  const last = store.marks.findLastIndex(({ date }) => !until || date <= until);
  return first >= 0 && first <= last ? { first, last } : null;
}

/** How many of an app's shaders each step affected, by mark. A step that only made some fail has 0. */
function stepsOfApp(store, app) {
  const steps = new Map();
  for (const { mark, rows, cells } of app.changes.filter(({ mark }) => store.marks[mark].step)) {
    const { [IS_UNSTABLE]: states, ...statistics } = cells;
    const columns = Object.values(statistics);
    const affected = rows.filter((_, at) => columns.some((deltas) => deltas[at])).length;
    if (affected || states) steps.set(mark, affected);
  }
  return steps;
}

/** Every shader's values in one app, as changes are applied to them. */
class Values {
  constructor(store, app) {
    this.store = store;
    const columns = (Type) => Array.from({ length: store.quantities.length + 1 }, () => new Type(app.shaders.length));
    this.values = columns(Float64Array);
    this.present = columns(Uint8Array);
  }

  apply({ mark, rows, cells }) {
    const forgets = startsSegment(this.store, mark);
    for (const [column, deltas] of Object.entries(cells)) {
      const values = this.values[column];
      const present = this.present[column];
      for (let at = 0; at < rows.length; at++) {
        const delta = deltas[at];
        const row = rows[at];
        present[row] = delta !== null;
        if (delta) values[row] = Number.isInteger(delta) ? values[row] + delta : exact(values[row] + delta);
        else if (delta === null && forgets) values[row] = 0;
      }
    }
  }

  /** Gives null where the shader has no such value. */
  get(column, row) {
    return this.present[column][row] ? this.values[column][row] : null;
  }

  copy() {
    const values = this.values.map((column) => column.slice());
    const present = this.present.map((column) => column.slice());
    return Object.assign(Object.create(Values.prototype), this, { values, present });
  }
}

/** One shader's values in the form of an app's sums. While it fails, it has null. */
function sumsOfShader(store, app, row) {
  const values = new Values(store, app);
  const sums = {};
  for (const change of app.changes.filter(({ rows }) => rows.includes(row))) {
    const earlier = store.statistics.map(({ column }) => values.get(column, row));
    values.apply(change);
    const isCompared = !startsSegment(store, change.mark) && values.get(IS_UNSTABLE, row) === 0;
    for (const [index, { column }] of store.statistics.entries()) {
      const old = earlier[index];
      const now = values.get(column, row);
      if (old === now) continue;
      const delta = isCompared && old !== null && now !== null ? exact(now - old) : null;
      sums[column] ??= [];
      sums[column].push([change.mark, now, delta]);
    }
  }
  return sums;
}
