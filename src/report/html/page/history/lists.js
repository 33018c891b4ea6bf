// The list of the steps and that of their lasting losses. Both follow the chosen app.

const MAX_LOSSES = 200;
const FAILURES = "Failures";

/** The app that the address names, or nothing for the whole corpus. */
const chosenApp = (store, name) => (store.apps.includes(name) ? store.app(store.apps.indexOf(name)) : undefined);

function nameScope(section, name, app) {
  section.querySelector("h2 span").textContent = app ? ` in ${name}` : "";
}

function lossOf([mark, statistic, [amount, atLeast, percent], doubts]) {
  return { mark, statistic, amount, atLeast, percent, doubts };
}

/** An app's losses, with their shares of its own sums, largest first. */
function lossesOfApp(store, app) {
  const losses = app.losses.map(lossOf);
  for (const loss of losses) {
    const curve = app.sums[store.statistics.find(({ name }) => name === loss.statistic)?.column];
    const before = curve?.findLast(([mark]) => mark < loss.mark)?.[1];
    loss.percent = before ? Math.abs(loss.amount / before) * 100 : null;
  }
  const rank = ({ statistic, percent }) => (statistic === FAILURES ? Infinity : (percent ?? Number.MAX_VALUE));
  return losses.sort((one, other) => rank(other) - rank(one) || Math.abs(other.amount) - Math.abs(one.amount));
}

function lossTexts({ statistic, amount, atLeast, percent }) {
  if (statistic === FAILURES) return [counted(amount, "pipeline"), ""];
  const size = atLeast === amount ? signed(amount) : `${signed(atLeast)} to ${signed(amount)}`;
  if (percent === null) return [size, "from 0"];
  return [size, percent < 0.005 ? "<0.01%" : `${twoDecimals(percent)}%`];
}

class Losses {
  constructor(section, store) {
    this.section = section;
    this.store = store;
    this.select = section.querySelector("select");
    this.select.addEventListener("input", () => go({ anchor: section.id, lost: this.select.value }));
  }

  async show({ lost = "", of = "" }) {
    const part = JSON.stringify([lost, of]);
    if (part === this.shown) return;
    this.shown = part;
    const { section, store, select } = this;
    const app = await chosenApp(store, of);
    if (part !== this.shown) return;
    const all = app ? lossesOfApp(store, app) : store.losses.map(lossOf);
    const names = [...new Set(all.map(({ statistic }) => statistic))].sort();
    select.replaceChildren(select.options[0], ...names.map((name) => new Option(name, name)));
    choose(select, lost);
    nameScope(section, of, app);
    const losses = all.filter(({ statistic }) => !lost || statistic === lost);
    section.querySelector("tbody").replaceChildren(...losses.slice(0, MAX_LOSSES).map((loss) => this.row(loss)));
    let status = "";
    if (losses.length === 0) status = "There is none.";
    else if (losses.length > MAX_LOSSES) status = `Left out: ${losses.length - MAX_LOSSES} smaller ones.`;
    section.querySelector("[role=status]").textContent = status;
  }

  row(loss) {
    const { commit, subject } = this.store.marks[loss.mark];
    const button = element("button", { className: "link key" }, commit);
    button.dataset.commit = commit;
    const doubts = loss.doubts.map((doubt) => element("small", { className: "doubt" }, `Note: ${doubt}.`));
    return element(
      "tr",
      {},
      element("th", { scope: "row" }, button),
      element("td", {}, subject, ...doubts),
      element("td", {}, loss.statistic),
      ...lossTexts(loss).map((text) => element("td", { className: "worse" }, text)),
    );
  }
}

/** The page has a row for every step. This hides those of other apps and dates. */
class StepList {
  constructor(section, store) {
    this.section = section;
    this.store = store;
  }

  async show({ of = "", since = "", until = "" }) {
    const part = JSON.stringify([of, since, until]);
    if (part === this.shown) return;
    this.shown = part;
    const { section, store } = this;
    const app = await chosenApp(store, of);
    if (part !== this.shown) return;
    const steps = app ? stepsOfApp(store, app) : store.steps;
    const span = spanOf(store, since, until);
    let shown = 0;
    for (const row of section.querySelectorAll("[data-mark]")) {
      const mark = Number(row.dataset.mark);
      row.hidden = !span || !isWithin(span, mark) || (store.steps.has(mark) && !steps.has(mark));
      row.lastElementChild.textContent = steps.get(mark) ?? "";
      if (!row.hidden && steps.has(mark)) shown++;
    }
    nameScope(section, of, app);
    const share = `${shown} of ${counted(store.steps.size, "step")}${since || until ? ", between the dates of the charts" : ""}`;
    section.querySelector("[role=status]").textContent = `${share}. The newest comes first.`;
  }
}
