// The report: shows what the address says, and connects the buttons.

/** A GPU's shaders are decoded when it is first shown. */
const tableOf = once(async (panel) => {
  const section = panel.querySelector(".shaders");
  return section && new ShaderTable(section).load(indexed(await unpack(section.dataset.rows)));
});

function showingOf({ dataset }) {
  const promise = "savedSide" in dataset ? "A saved run holds none, so this shows only the other side's code:" : "This shows its whole diff:";
  return { options: dataset.show, promise };
}

async function show(panel) {
  if (!address().shader || !dialogSubject?.startsWith(`${panel.id} `)) dialog.close();
  const table = await tableOf(panel);
  if (panel !== shownPanel()) return;
  const view = address();
  for (const map of panel.querySelectorAll(".heat")) showHeatMap(map, view);
  table?.show(view);
  if (view.shader) openShader(panel, table?.data, view.shader, showingOf(panel));
}

async function listShaders(panel, filters) {
  const table = await tableOf(panel);
  await table.go({ ...NO_FILTERS, ...NO_ORDER, ...filters });
  table.section.scrollIntoView();
  table.section.querySelector(".scroll").focus({ preventScroll: true });
}

document.addEventListener("click", ({ target }) => {
  const panel = target.closest("article");
  const cell = target.closest(".heat tbody tr > *");
  const { open, statistic } = target.dataset;
  if (open) go({ shader: open });
  else if (statistic) listShaders(panel, { statistic });
  else if (cell) listShaders(panel, heatMapFilters(cell));
  else if (target.matches(".heat thead button")) sortHeatMap(target.parentElement);
});

start();
