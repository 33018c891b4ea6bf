// The dialog, and what it shows of one shader: its statistics, its opcodes and the diff of its code.

const dialog = document.querySelector("dialog");
let dialogSubject;

/** `content` is asked for only if the dialog does not show this already. */
function openDialog(panel, title, content) {
  const subject = `${panel.id} ${title}`;
  if (dialog.open && subject === dialogSubject) return;
  dialogSubject = subject;
  dialog.querySelector("h2").textContent = title;
  dialog.querySelector(".gpu").textContent = panel.ariaLabel;
  dialog.querySelector(".dialog-body").replaceChildren(...content());
  if (!dialog.open) dialog.showModal();
  dialog.querySelector(".dialog-body").scrollTop = 0;
}

const dismiss = () => go({ shader: "", step: "" }, "", true);

// Dragging a selection out of the dialog also ends in a click, which must not close it.
let pressed;
dialog.addEventListener("pointerdown", ({ target }) => (pressed = target));
dialog.addEventListener("click", ({ target, clientX, clientY }) => {
  const { left, right, top, bottom } = dialog.getBoundingClientRect();
  const isOutside = clientX < left || clientX > right || clientY < top || clientY > bottom;
  if (target.matches(".close") || (target === dialog && pressed === dialog && isOutside)) dismiss();
});
dialog.addEventListener("cancel", dismiss);

/** `showing` has the `options` that `shaderstat show` needs after the key, if known, and a `promise` of what it prints. */
function openShader(panel, data, key, showing) {
  openDialog(panel, key, () => {
    const row = data?.keys.indexOf(key) ?? -1;
    const code = data?.code.get(key);
    const figures = element("div", { className: "figures" });
    figures.append(row < 0 ? "This page's table has no shader with this key." : statisticsTable(data, row));
    if (code?.opcodes.length) figures.append(opcodeTable(code.opcodes));
    const command = (title, flags = "") => showCommand(title, key, showing, flags);
    const view = code ? codeView(code, command) : [command("This page does not hold this shader's code.")];
    return [figures, element("div", { className: "code" }, ...view)];
  });
}

/** Each of `rows` is a CSS class followed by the texts of the cells. */
function smallTable(className, headings, rows) {
  const head = element("tr", {}, ...headings.map((text) => element("th", { scope: "col" }, text)));
  const body = rows.map(([tone, name, ...cells]) =>
    element(
      "tr",
      { className: tone },
      element("th", { scope: "row" }, name),
      ...cells.map((text) => element("td", {}, text)),
    ),
  );
  return element("table", { className }, element("thead", {}, head), element("tbody", {}, ...body));
}

function statisticsTable(data, row) {
  const known = data.statistics.filter((statistic) => statistic.before[row] !== null);
  known.sort((one, other) => Boolean(other.delta[row]) - Boolean(one.delta[row]));
  const rows = known.map((statistic) => [
    toneOf(statistic, row),
    statistic.name,
    ...valuesOf(statistic, row),
    statistic.delta[row] ? MEASURES.percent.text(statistic, row) : "",
  ]);
  return smallTable("statistics", ["Statistic", "Before", "After", "Change"], rows);
}

function opcodeTable(opcodes) {
  const rows = opcodes.map(({ opcode, before, after }) => ["", opcode, before, after, signed(after - before)]);
  return smallTable("opcodes", ["Opcode", "Before", "After", "Change"], rows);
}

function showCommand(title, key, { options, promise } = {}, flags = "") {
  if (!options) return element("p", {}, `${title} Its runs do not say how they were made, so there is no command for it.`);
  // A key that starts with a dash would be taken for an option, so a wildcard stands in for the dash.
  const words = key.startsWith("-") ? `*${key.slice(1)}` : key;
  return copyable(`${title} ${promise}`, `shaderstat show ${shellWord(words)} ${options}${flags}`);
}

function codeView(code, command) {
  const remark = element("span", { className: "quiet" }, code.remark);
  if (!code.diff) return [remark];
  const holder = element("div", { className: "box scroll", tabIndex: 0, role: "group", ariaLabel: "Diff" });
  const toggle = element("input", { type: "checkbox" });
  const rest = element("div", { className: "rest" });
  const draw = () => {
    const { lines, leftOut } = toggle.checked ? code.diffWithoutRegisters : code.diff;
    holder.replaceChildren(diffView(lines));
    const flags = toggle.checked ? " --hide-registers" : "";
    rest.replaceChildren();
    if (leftOut) rest.append(command(`Left out: ${counted(leftOut, "more line")}.`, flags));
  };
  toggle.addEventListener("change", draw);
  draw();
  const label = element("label", { className: "check" }, toggle, "Hide register numbers");
  return [element("div", { className: "bar" }, remark, label), holder, rest, ...code.source.map(sourceView)];
}

/** One side's source lines, each beside the instructions that it became. */
function sourceView({ label, lines, leftOut }) {
  const code = (text) => element("td", { className: "text" }, element("code", {}, text));
  const rows = lines.map((line) =>
    element(
      "tr",
      { className: line.isPeak ? "peak" : "" },
      code(line.place),
      code(line.text),
      element("td", {}, line.code.length),
      element("td", {}, line.isPeak ? `${line.vgprs} (peak)` : line.vgprs),
      code(line.code.join("\n")),
    ),
  );
  const headings = ["Line", "Source", "Instrs", "VGPRs", "Code"].map((text) => element("th", { scope: "col", className: "text" }, text));
  const table = element("table", { className: "lines" }, element("thead", {}, element("tr", {}, ...headings)), element("tbody", {}, ...rows));
  const summary = element("summary", {}, `Source and code of the ${label}, from a compile with debug information`);
  const rest = leftOut ? [element("p", {}, `Left out: ${counted(leftOut, "more line")}; show --source has them.`)] : [];
  return element("details", { className: "box source" }, summary, element("div", { className: "scroll", tabIndex: 0 }, table), ...rest);
}

function diffView(lines) {
  if (!lines.length) return element("p", {}, "The listings are the same.");
  const body = element("tbody");
  let baseLine;
  let headLine;
  for (const line of lines) {
    const kind = { "@": "hunk", "-": "removed", "+": "added", " ": "context" }[line[0]];
    if (kind === "hunk") [baseLine, headLine] = line.match(/[-+]\d+/g).map((start) => Math.abs(start));
    const cells = [
      kind === "context" || kind === "removed" ? baseLine++ : "",
      kind === "context" || kind === "added" ? headLine++ : "",
      line,
    ];
    body.append(element("tr", { className: kind }, ...cells.map((text) => element("td", {}, text))));
  }
  return element("table", { className: "diff" }, body);
}
