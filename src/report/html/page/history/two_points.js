// The section that compares any two commits.

const noticeOf = (text) => element("p", { className: "notice" }, text);

/** A notice for each kind of shader that the comparison leaves out. */
function noticesOf(data) {
  const leftOut = [
    [data.foreign, "changed where a new segment starts, which is not the compiler's doing"],
    [data.lost + data.gained, "failed or did not exist at one of the points"],
    [data.unstable, "differed between identical compiles too"],
  ];
  return leftOut.filter(([count]) => count).map(([count, why]) => noticeOf(`In no sum: ${counted(count, "shader")} that ${why}.`));
}

/** One notice about the steps between two marks that may be the doing of other commits. */
function doubtsBetween(store, ends) {
  const between = store.marks.slice(Math.min(...ends) + 1, Math.max(...ends) + 1);
  const doubts = between.filter(({ step }) => step?.doubt).map(({ commit, step }) => `${commit}: ${step.doubt}`);
  if (doubts.length <= 1) return doubts.map(noticeOf);
  const summary = element("summary", {}, `${doubts.length} of these steps may be the doing of other commits`);
  return [element("details", { className: "notice" }, summary, ...doubts.map((doubt) => element("p", {}, doubt)))];
}

class TwoPoints {
  constructor(section, store) {
    this.section = section;
    this.store = store;
    this.form = section.querySelector(".points");
    this.table = new ShaderTable(section);
    const { from, to } = this.form.elements;
    const commits = new Map(store.marks.map(({ commit, date, subject }) => [commit, `${commit} ${date} ${subject}`]));
    for (const [commit, text] of [...commits].reverse()) {
      for (const select of [from, to]) select.add(new Option(text, commit));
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
    const from = findCommit(store, view.from || store.marks[0].fullId);
    const to = findCommit(store, view.to || store.marks.at(-1).fullId);
    const base = store.marks[from.mark ?? 0];
    const head = store.marks.at(to.mark ?? -1);
    const result = section.querySelector(".result");
    const shaders = section.querySelector(".shaders");
    this.form.elements.from.value = base.commit;
    this.form.elements.to.value = head.commit;
    this.data = undefined;
    shaders.hidden = true;
    const problem = from.problem ?? to.problem;
    if (problem || !(view.from || view.to)) {
      result.replaceChildren(problem ? noticeOf(problem) : "");
      return;
    }
    result.replaceChildren("Comparing…");
    const ends = marksToCompare(store, from.mark, to.mark);
    const data = await compareMarks(store, ...ends, store.apps.keys(), isWanted);
    if (!isWanted()) return;
    const block = copyable("Their block", blockOf(store, data), "commit");
    const command = copyable("For the whole report:", `shaderstat report ${storedRuns(store, [base.commit, head.commit])}`);
    result.replaceChildren(...noticesOf(data), ...doubtsBetween(store, ends), element("div", { className: "pair" }, block, command));
    this.showing = showingOf(store.marks[ends[1]].options, base.commit, head.commit);
    this.data = data;
    shaders.hidden = data.keys.length === 0;
    this.table.load(data);
  }
}
