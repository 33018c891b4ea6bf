// One step in the dialog.

const FEATURED_OF_APP = 8;

function linkTo(changes, className, text) {
  const button = element("button", { className }, text);
  button.addEventListener("click", async () => {
    await go(changes);
    enterAnchor();
  });
  return button;
}

/** The shaders of a comparison with the largest relative changes, in the form of a step's own groups. */
function featuredIn(data) {
  const groups = [];
  for (const [title, tone] of Object.entries({ Worst: "worse", Best: "better" })) {
    const shaders = [];
    for (const [row, key] of data.keys.entries()) {
      const size = (statistic) => Math.abs(MEASURES.percent.of(statistic, row));
      const moved = data.statistics.filter((statistic) => !statistic.isCounter && toneOf(statistic, row) === tone);
      const [largest] = moved.sort((one, other) => size(other) - size(one) || 0);
      if (!largest) continue;
      const [before, after] = valuesOf(largest, row);
      const figure = { change: { before, after }, percent: MEASURES.percent.text(largest, row), tone };
      shaders.push({ key, size: size(largest), reason: { statistic: largest.name, figure } });
    }
    shaders.sort((one, other) => other.size - one.size || 0);
    if (shaders.length) groups.push({ title: `${title} in ${data.apps[0]}`, shaders: shaders.slice(0, FEATURED_OF_APP) });
  }
  return groups;
}

function featuredBox(panel, commit, { title, shaders }) {
  const items = shaders.map(({ key, reason }) => {
    const itsCharts = { anchor: `${panel.id}-charts`, step: "", key, at: commit };
    const item = element("li", {}, linkTo(itsCharts, "link key", key));
    if (!reason) return item;
    const { change, percent, tone } = reason.figure;
    item.append(element("span", {}, `${reason.statistic} ${change.before} → ${change.after} `, element("b", { className: tone }, percent)));
    return item;
  });
  const bar = element("div", { className: "bar" }, element("h3", {}, title));
  return element("div", { className: "box" }, bar, element("ul", { className: "featured" }, ...items));
}

/** `own` is the step's comparison of the app `app` alone, if one is chosen. */
function stepView(panel, store, { commit, base, date, step }, app, own) {
  const left = element("div");
  if (step.doubt) left.append(element("p", { className: "notice" }, element("b", {}, "Warning: "), step.doubt));
  if (own) left.append(copyable(`In ${app}`, blockOf(store, own, app), "commit"));
  left.append(copyable(`In the whole corpus, as committed on ${date}`, step.block, "commit"));
  if (step.failures) left.append(element("pre", { className: "box wrapped" }, step.failures));
  left.append(copyable("For the whole report:", `shaderstat report ${storedRuns(store, [base, commit])}`));
  const groups = own ? featuredIn(own) : step.featured;
  return [left, element("div", {}, ...groups.map((group) => featuredBox(panel, commit, group)))];
}

/** Opens the step that the address names, or says why there is none. */
async function openStep(panel, store, { step: typed, of: app }) {
  const { mark: last, problem } = findCommit(store, typed);
  const commit = store.marks[last]?.commit;
  const index = store.marks.findLastIndex((mark) => mark.commit === commit && mark.step);
  if (index < 0) {
    openDialog(panel, typed, () => [noticeOf(problem ?? `${commit} is no step: the history knows of no shader that it changed.`)]);
    return;
  }
  const mark = store.marks[index];
  const own = store.apps.includes(app) ? await compareMarks(store, index - 1, index, [store.apps.indexOf(app)]) : undefined;
  if (address().step !== typed) return;
  openDialog(panel, `${commit} ${mark.subject}`, () => {
    const [left, right] = stepView(panel, store, mark, app, own);
    const ends = { from: store.marks[index - 1].commit, to: commit };
    const all = { anchor: `${panel.id}-compare`, ...NO_FILTERS, ...NO_ORDER, step: "", ...ends, app: own ? app : "" };
    right.prepend(linkTo(all, "all", "List all its shaders"));
    return [element("div", { className: "pair step" }, left, right)];
  });
}
