// @ts-check
// Conveniences only: every page works without them.

// A tab that nobody is looking at stops refreshing itself.
document.addEventListener("htmx:before:request", (event) => {
  if (document.hidden && event.target instanceof Element && event.target.id === "live") {
    event.preventDefault();
  }
});

/**
 * @param {string | undefined} id
 * @returns {HTMLTextAreaElement | null}
 */
function textArea(id) {
  const found = id ? document.getElementById(id) : null;
  return found instanceof HTMLTextAreaElement ? found : null;
}

// A chosen file is read into its text area, where it can be seen and mended.
document.addEventListener("change", async ({ target }) => {
  if (!(target instanceof HTMLInputElement)) return;
  const area = textArea(target.dataset.into);
  const file = target.files?.[0];
  if (area && file) {
    area.value = await file.text();
    area.dispatchEvent(new Event("input", { bubbles: true }));
  }
});

document.addEventListener("click", async ({ target }) => {
  if (!(target instanceof HTMLButtonElement)) return;
  for (const box of document.getElementsByName(target.dataset.tick ?? "")) {
    if (box instanceof HTMLInputElement) box.checked = true;
  }
  const area = textArea(target.dataset.copy);
  if (area) {
    // The clipboard is closed to a page served over plain HTTP, where the selection must do.
    area.select();
    await navigator.clipboard?.writeText(area.value);
    target.textContent = navigator.clipboard ? "Copied" : "Selected";
  }
});

// A slash goes to the search, unless something is being typed.
document.addEventListener("keydown", (event) => {
  const typing = event.target instanceof Element && event.target.closest("input, select, textarea");
  if (event.key === "/" && !typing && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    document.getElementById("search")?.focus();
  }
});
