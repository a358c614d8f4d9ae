// Keeps a page that asks for it up to date, without moving the reader's place.
const every = () => Number(document.querySelector("main").dataset.refresh) * 1000;

async function refresh() {
  const warning = document.getElementById("out-of-date");
  try {
    const answer = await fetch(location.href, { signal: AbortSignal.timeout(10000) });
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    const [old, fresh] = [document, page].map((each) => each.querySelector("main"));
    if (!fresh) throw new Error("not a page of the console");
    warning.hidden = true;
    if (!getSelection().isCollapsed || old.querySelector("form:focus-within, details[open]")) return;
    const href = document.activeElement.getAttribute("href");
    const alike = (main) => [...main.querySelectorAll("a")].filter((a) => a.getAttribute("href") === href);
    const focused = alike(old).indexOf(document.activeElement);
    const tops = (main) => [...main.querySelectorAll("section")].map((each) => each.getBoundingClientRect().top);
    const [before, isScrolled] = [tops(old), scrollY > 0];
    old.replaceWith(fresh);
    const anchor = before.findIndex((top) => top >= 0);
    if (isScrolled) scrollBy(0, tops(fresh).at(anchor) - before.at(anchor) || 0);
    alike(fresh)[focused]?.focus({ preventScroll: true });
    document.getElementById("clock").replaceWith(page.getElementById("clock"));
    document.title = page.title;
  } catch {
    warning.hidden = false;
  }
}

async function loop() {
  while (every()) {
    await new Promise((resolve) => setTimeout(resolve, every()));
    if (!document.hidden) await refresh();
  }
}

loop();
document.addEventListener("visibilitychange", () => every() && !document.hidden && refresh());
