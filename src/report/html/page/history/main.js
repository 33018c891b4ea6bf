// The history: shows what the address says, and connects the buttons.

const partsOf = once(async (panel) => {
  const store = await loadStore(panel);
  return {
    store,
    charts: new Charts(panel.querySelector(".charts"), store),
    losses: new Losses(panel.querySelector(".losses"), store),
    steps: new StepList(panel.querySelector(".steps"), store),
    twoPoints: new TwoPoints(panel.querySelector(".two-points"), store),
  };
});

async function show(panel) {
  if (!(address().shader || address().step) || !dialogSubject?.startsWith(`${panel.id} `)) dialog.close();
  const { store, charts, losses, steps, twoPoints } = await partsOf(panel);
  if (panel !== shownPanel()) return;
  const view = address();
  const parts = [losses, steps, charts, twoPoints].map((part) => part.show(view));
  await Promise.all([...parts, view.step && openStep(panel, store, view)]);
  const { shader } = address();
  if (shader && panel === shownPanel()) openShader(panel, twoPoints.data, shader, twoPoints.showing);
}

document.addEventListener("click", ({ target }) => {
  const dataset = target.closest("[data-open], [data-commit]")?.dataset ?? {};
  if (dataset.open) go({ shader: dataset.open });
  else if (dataset.commit) go({ step: dataset.commit });
});

start();
