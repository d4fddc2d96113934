// Conveniences only: every page works without this.
"use strict";

const REFRESH_MS = 10_000;
const root = document.documentElement;
const byId = (id) => document.getElementById(id);

root.classList.add("has-script");
root.dataset.theme = localStorage.theme ?? "";

document.addEventListener("click", async ({ target }) => {
  if (target.closest("#theme")) {
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
  } else if (target.matches("[data-copy]")) {
    // Browsers lend the clipboard only to HTTPS and localhost. Elsewhere the command is left selected.
    getSelection().selectAllChildren(target.previousElementSibling);
    if (!navigator.clipboard) return;
    await navigator.clipboard.writeText(target.previousElementSibling.textContent);
    getSelection().removeAllRanges();
    target.textContent = "Copied";
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && byId("find") && !event.target.matches("input, select")) {
    event.preventDefault();
    byId("find").focus();
  }
});

// A page that is left open stays true, or says that it is not.
async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(REFRESH_MS) });
  if (response.status === 401) return location.reload();
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  const [shown, wanted] = [byId("main"), fresh.getElementById("main")];
  if (!wanted) throw new Error("something other than GlassBox answered");

  const inUse = !getSelection().isCollapsed || shown.querySelector("form:focus-within");
  if (inUse) return;
  for (const open of shown.querySelectorAll("details[open]")) fresh.getElementById(open.id)?.setAttribute("open", "");
  if (wanted.innerHTML !== shown.innerHTML) {
    const stops = () => [...shown.querySelectorAll("a, button, summary")];
    const focused = stops().indexOf(document.activeElement);
    shown.replaceChildren(...wanted.childNodes);
    stops()[focused]?.focus({ preventScroll: true });
  }
  document.title = fresh.title;
  byId("updated").replaceWith(fresh.getElementById("updated"));
}

setInterval(() => {
  if (document.hidden || !byId("main")?.hasAttribute("data-live")) return;
  refresh().then(
    () => (byId("offline").hidden = true),
    () => (byId("offline").hidden = false),
  );
}, REFRESH_MS);
