// The comparison of two points, by the rules of `shaderstat report`.

/** An app's values at two marks, and the rows that changed where a segment starts between them. */
function valuesAt(store, app, baseMark, headMark) {
  const first = Math.min(baseMark, headMark);
  const last = Math.max(baseMark, headMark);
  const values = new Values(store, app);
  for (const change of app.changes) {
    if (change.mark <= first) values.apply(change);
  }
  const earlier = values.copy();
  const foreign = new Set();
  for (const change of app.changes.filter(({ mark }) => mark > first && mark <= last)) {
    values.apply(change);
    if (!startsSegment(store, change.mark)) continue;
    for (const row of change.rows) foreign.add(row);
  }
  return baseMark <= headMark ? { base: earlier, head: values, foreign } : { base: values, head: earlier, foreign };
}

/** A shader's change in one column, or null if a side lacks the value. */
function deltaOf(base, head, column, row) {
  if (!base.present[column][row] || !head.present[column][row]) return null;
  return head.values[column][row] - base.values[column][row];
}

/**
 * Gives the affected shaders as a report's table has them, and counts the others. `apps` are the indices of those to
 * compare. Each statistic also gets `unchanged`, its sum over the shaders that are not affected.
 */
async function compareMarks(store, baseMark, headMark, apps, isWanted = () => true) {
  const statistics = store.statistics.map((statistic) => ({ ...statistic, before: [], delta: [], unchanged: 0 }));
  const counts = { matched: 0, foreign: 0, lost: 0, gained: 0, unstable: 0 };
  const data = { apps: [], app: [], shader: [], onlyCounters: [], statistics, code: [], ...counts };
  const drivers = store.quantities.filter(({ isCounter }) => !isCounter);
  for (const index of apps) {
    if (!isWanted()) return undefined;
    const app = await store.unpackApp(index);
    const values = valuesAt(store, app, baseMark, headMark);
    const { base, head } = values;
    for (const [row, shader] of app.shaders.entries()) {
      const fate = fateOf(store, values, row);
      if (fate in counts) data[fate]++;
      if (["same", "affected", "unstable"].includes(fate)) data.matched++;
      if (fate === "same") {
        for (const statistic of statistics) {
          if (deltaOf(base, head, statistic.column, row) === 0) statistic.unchanged += base.get(statistic.column, row);
        }
      }
      if (fate !== "affected") continue;
      if (data.apps.at(-1) !== store.apps[index]) data.apps.push(store.apps[index]);
      data.app.push(data.apps.length - 1);
      data.shader.push(shader);
      data.onlyCounters.push(!drivers.some(({ column }) => deltaOf(base, head, column, row)));
      for (const statistic of statistics) {
        const delta = deltaOf(base, head, statistic.column, row);
        statistic.before.push(delta === null ? null : base.get(statistic.column, row));
        statistic.delta.push(delta === null ? null : exact(delta));
      }
    }
  }
  return indexed(data);
}

function fateOf(store, { base, head, foreign }, row) {
  const baseState = base.get(IS_UNSTABLE, row);
  const headState = head.get(IS_UNSTABLE, row);
  if (baseState === null && headState === null) return "absent";
  if (foreign.has(row)) return "foreign";
  if (headState === null) return "lost";
  if (baseState === null) return "gained";
  if (!store.quantities.some(({ column }) => deltaOf(base, head, column, row))) return "same";
  return baseState === 1 || headState === 1 ? "unstable" : "affected";
}

/**
 * The marks that hold the results of two commits, given the last mark of each. A commit at which a segment starts
 * has results in both segments, and those in the other commit's segment are taken.
 */
function marksToCompare({ marks }, lastOfBase, lastOfHead) {
  const pointsOf = (last) => {
    const { commit } = marks[last];
    const points = [last];
    for (let at = last; marks[at].commit === commit && marks[at].base === commit; at--) points.push(at - 1);
    return points;
  };
  for (const base of pointsOf(lastOfBase)) {
    const head = pointsOf(lastOfHead).find((head) => marks[head].segmentStart === marks[base].segmentStart);
    if (head !== undefined) return [base, head];
  }
  return [lastOfBase, lastOfHead];
}

/** The arguments of `shaderstat report` for two commits. */
const storedRuns = (store, commits) => commits.map((commit) => shellWord(`history:${store.folder}@${commit}`)).join(" ");

/** How `shaderstat show` gives a shader's code between two commits. A history may not record its `options`. */
function showingOf(options, base, head) {
  return {
    options: options && `${options} --base=rev:${base} --head=rev:${head}`,
    promise: "This builds both commits and shows its diff, in the folder where you ran shaderstat history:",
  };
}
