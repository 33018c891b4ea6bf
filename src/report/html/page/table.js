// The table of affected shaders. Only one page of it is ever in the document.

const PAGE_ROWS = 50;
const BY_KEY = "key";
/** The parts of the address that pick its rows, and those that order them. */
const NO_FILTERS = { search: "", app: "", stage: "", statistic: "", tone: "", code: "", page: "" };
const NO_ORDER = { sort: "", order: "", page: "" };

class ShaderTable {
  constructor(section) {
    this.section = section;
    this.form = section.querySelector("form[role=search]");
    this.form.addEventListener("submit", (event) => event.preventDefault());
    this.form.addEventListener("input", ({ target: { name, type, value, checked } }) => {
      const order = name === "statistic" || name === "tone" ? NO_ORDER : { page: "" };
      this.go({ ...order, [name]: type === "checkbox" && !checked ? "" : value }, type === "search" ? name : "");
    });
    this.form.elements.clear.addEventListener("click", () => this.go(NO_FILTERS));
    for (const button of section.querySelectorAll("[data-step]")) {
      button.addEventListener("click", () => {
        const page = this.page + Number(button.dataset.step);
        if (button.ariaDisabled !== "true") this.go({ page: page ? String(page + 1) : "" });
      });
    }
  }

  go(changes, typing) {
    return go({ ...changes, anchor: this.section.id }, typing);
  }

  load(data) {
    this.data = data;
    this.shown = undefined;
    this.columns = data.statistics.filter((statistic) => statistic.delta.some(Boolean));
    this.stages = data.shader.map((shader) => shader.split("/").at(-1).split(":")[0]);
    this.lowerKeys = data.keys.map((key) => key.toLowerCase());
    const fields = this.form.elements;
    const offer = (select, names) => select.replaceChildren(select.options[0], ...names.map((name) => new Option(name, name)));
    offer(fields.app, data.apps);
    offer(fields.stage, [...new Set(this.stages)].sort());
    offer(fields.statistic, this.columns.map(({ name }) => name));
    fields.code.parentElement.hidden = ![...data.code.values()].some((code) => code.diff);
    this.headings = [undefined, ...this.columns].map((column) => this.heading(column));
    this.section.querySelector(".rows thead tr").replaceChildren(...this.headings.map(({ cell }) => cell));
    return this;
  }

  /** Redraws the rows only if the part of `view` about them has changed, since that loses the focus. */
  show(view) {
    const part = JSON.stringify(Object.keys({ ...NO_FILTERS, ...NO_ORDER, measure: "" }).map((name) => view[name]));
    if (part === this.shown) return;
    this.shown = part;
    const fields = this.form.elements;
    const earlier = this.sortedBy;
    for (const name of ["app", "stage", "statistic"]) choose(fields[name], view[name]);
    fields.tone.value = ["better", "worse"].includes(view.tone) ? view.tone : "";
    fields.measure.value = view.measure === "delta" ? "delta" : "percent";
    fields.code.checked = Boolean(view.code);
    if (fields.search.value !== (view.search ?? "")) fields.search.value = view.search ?? "";
    const lead = this.chosen() ?? this.columns.find(({ name }) => /^instr/i.test(name)) ?? this.columns[0];
    this.sortedBy = view.sort === BY_KEY ? undefined : (this.columns.find(({ name }) => name === view.sort) ?? lead);
    // The largest changes of the kind that is asked for come first.
    const usual = Boolean(this.sortedBy) && this.sortedBy.moreIsBetter === (view.tone === "better");
    this.descends = view.order ? view.order === "down" : usual;
    this.update();
    this.draw(Math.trunc(view.page - 1) || 0);
    if (this.sortedBy !== earlier || this.chosen()) reveal(this.section.querySelector(".rows [aria-sort]"));
  }

  /** The statistic that the filter names, if any. */
  chosen() {
    return this.columns.find(({ name }) => name === this.form.elements.statistic.value);
  }

  heading(column) {
    const button = element("button", { className: "link" }, column?.name ?? "Shader");
    button.addEventListener("click", () => {
      const reversed = this.descends ? "up" : "down";
      const order = this.sortedBy === column ? reversed : "";
      this.go({ sort: column?.name ?? BY_KEY, order, page: "" });
    });
    return { column, cell: element("th", { scope: "col" }, button) };
  }

  matching() {
    const { data } = this;
    const { search, app, stage, statistic, tone, code } = Object.fromEntries(new FormData(this.form));
    const words = search.toLowerCase().split(/\s+/).filter(Boolean);
    const chosen = this.chosen();
    const changed = (statistic, row) => (tone ? toneOf(statistic, row) === tone : statistic.delta[row]);
    // A link may name a statistic that did not move.
    let rows = statistic && !chosen ? [] : [...data.keys.keys()];
    if (app) rows = rows.filter((row) => data.apps[data.app[row]] === app);
    if (stage) rows = rows.filter((row) => this.stages[row] === stage);
    if (code) rows = rows.filter((row) => data.code.get(data.keys[row])?.diff);
    if (words.length) rows = rows.filter((row) => words.every((word) => this.lowerKeys[row].includes(word)));
    if (chosen) rows = rows.filter((row) => changed(chosen, row));
    if (tone) rows = rows.filter((row) => this.columns.some((statistic) => changed(statistic, row)));
    return rows;
  }

  update() {
    this.measure = MEASURES[this.form.elements.measure.value];
    this.rows = this.matching();
    const { sortedBy } = this;
    const sign = this.descends ? -1 : 1;
    if (sortedBy) {
      const size = new Float64Array(this.data.keys.length);
      for (const row of this.rows) size[row] = this.measure.of(sortedBy, row);
      // Two changes from zero are both infinite; their differences decide.
      this.rows.sort((a, b) => sign * (size[a] - size[b] || sortedBy.delta[a] - sortedBy.delta[b]));
    } else if (this.descends) {
      this.rows.reverse();
    }
    for (const { column, cell } of this.headings) {
      if (column === sortedBy) cell.setAttribute("aria-sort", this.descends ? "descending" : "ascending");
      else cell.removeAttribute("aria-sort");
    }
  }

  draw(page) {
    const last = Math.max(0, Math.ceil(this.rows.length / PAGE_ROWS) - 1);
    this.page = Math.min(Math.max(page, 0), last);
    const start = this.page * PAGE_ROWS;
    const shown = this.rows.slice(start, start + PAGE_ROWS);
    this.section.querySelector(".rows tbody").replaceChildren(...shown.map((row) => this.row(row)));
    this.section.querySelector(".rows").parentElement.scrollTop = 0;
    this.section.querySelector(".pager [role=status]").textContent = shown.length
      ? `${start + 1}–${start + shown.length} of ${this.rows.length}`
      : "No shader matches";
    // The `disabled` attribute would take the keyboard's focus away at either end.
    const [previous, next] = this.section.querySelectorAll("[data-step]");
    previous.setAttribute("aria-disabled", this.page === 0);
    next.setAttribute("aria-disabled", this.page === last);
  }

  row(row) {
    const key = this.data.keys[row];
    const name = element("th", { scope: "row" }, element("button", { className: "link key" }, key));
    name.firstChild.dataset.open = key;
    if (this.data.code.get(key)?.diff) name.append(element("span", { className: "tag" }, "code"));
    const cells = this.columns.map((statistic) => {
      const tone = toneOf(statistic, row);
      if (tone === "same") return element("td", { className: tone }, String(statistic.before[row] ?? ""));
      const values = element("small", {}, valuesOf(statistic, row).join(" → "));
      return element("td", { className: tone, title: tone }, this.measure.text(statistic, row), values);
    });
    return element("tr", {}, name, ...cells);
  }
}
