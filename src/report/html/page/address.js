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

/**
 * Changes parts of the address. An empty value takes a part out. `typing` names the field that is being
 * typed in, so that all its keystrokes make one step of Back. `isClosing` says that a dialog is dismissed.
 */
function go(changes, typing = "", isClosing = false) {
  const { anchor, ...view } = { ...address(), ...changes };
  const query = new URLSearchParams(Object.entries(view).filter(([, value]) => value)).toString();
  const hash = `#${anchor || shownPanel().id}${query && "?"}${query.replaceAll("%2F", "/")}`;
  if (hash !== location.hash) {
    // A closed dialog leaves an address that shows nothing new, so the next one takes its place.
    const replaces = isClosing || history.state?.isClosing || (typing && history.state?.typing === typing);
    history[replaces ? "replaceState" : "pushState"]({ typing, isClosing }, "", hash);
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

/** Takes the keyboard's focus along, or the next Tab would jump back to the link. */
function enterAnchor() {
  scrollToAnchor();
  const target = document.getElementById(address().anchor);
  if (!target || target.matches("article")) return;
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
}

/** Shows an address that was typed or opened. The browser itself scrolls back to one that it has been at. */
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
    const dropped = {};
    if (link.closest(".gpus")) {
      for (const name of Object.keys(address())) dropped[name] = "";
    }
    go({ ...dropped, anchor: link.hash.slice(1) });
    enterAnchor();
  });
  arrive();
}
