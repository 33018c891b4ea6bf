// The address says all that is shown, as in `#gpu2-shaders?app=doom&sort=Instrs`. Every control
// changes it, and the page's `show` follows it, so that links, reloading and Back just work.

const panels = [...document.querySelectorAll("article")];

function address() {
  const [anchor, ...query] = location.hash.slice(1).split("?");
  return { ...Object.fromEntries(new URLSearchParams(query.join("?"))), anchor };
}

function shownPanel() {
  const named = document.getElementById(address().anchor)?.closest("article");
  return named ?? panels.find((panel) => "failed" in panel.dataset) ?? panels[0];
}

/** An empty value takes a part out. While `typing` in one field goes on, it makes one step of Back. */
function go(changes, typing = "") {
  const { anchor, ...view } = { ...address(), ...changes };
  const query = new URLSearchParams(Object.entries(view).filter(([, value]) => value)).toString();
  const hash = `#${anchor || shownPanel().id}${query && "?"}${query.replaceAll("%2F", "/")}`;
  if (hash !== location.hash) {
    history[typing && history.state?.typing === typing ? "replaceState" : "pushState"]({ typing }, "", hash);
  }
  return follow();
}

function follow() {
  const shown = shownPanel();
  for (const panel of panels) panel.hidden = panel !== shown;
  for (const link of document.querySelectorAll(".gpus a")) link.ariaCurrent = link.hash === `#${shown.id}`;
  return show(shown);
}

function scrollToAnchor() {
  const target = document.getElementById(address().anchor);
  (target?.matches("article") ? document.body : target)?.scrollIntoView();
}

/** For an address that was typed or opened. The browser restores the place of one that it has been at. */
async function arrive() {
  const isNew = !history.state;
  if (isNew) history.replaceState({}, "");
  await follow();
  if (isNew) scrollToAnchor();
}

function start() {
  document.body.classList.add("has-script");
  addEventListener("popstate", arrive);
  document.addEventListener("click", (event) => {
    const link = event.target.closest("nav a");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    // One GPU's filters and shaders mean nothing on another.
    const dropped = link.closest(".gpus") ? Object.keys(address()).map((name) => [name, ""]) : [];
    go({ ...Object.fromEntries(dropped), anchor: link.hash.slice(1) });
    scrollToAnchor();
  });
  arrive();
}
