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

/**
 * Unpacks a gzipped file, and stops reading once it has more than `most` bytes.
 * @param {File} file
 * @param {number} most
 */
async function bytesOf(file, most) {
  const [first, second] = new Uint8Array(await file.slice(0, 2).arrayBuffer());
  const isGzip = first === 0x1f && second === 0x8b;
  const stream = isGzip ? file.stream().pipeThrough(new DecompressionStream("gzip")) : file.stream();
  const reader = stream.getReader();
  const chunks = [];
  for (let size = 0; size <= most; ) {
    const { value } = await reader.read();
    if (!value) break;
    chunks.push(value);
    size += value.length;
  }
  await reader.cancel();
  return new Uint8Array(await new Blob(chunks).arrayBuffer());
}

/**
 * Throws, with the reason in a sentence, for what the server would refuse with the whole form.
 * @param {File} file
 * @param {number} mostMiB
 */
async function textOf(file, mostMiB) {
  const most = mostMiB * 2 ** 20;
  const bytes = await bytesOf(file, most).catch(() => {
    throw new Error(`${file.name} cannot be read or unpacked.`);
  });
  // Windows PowerShell saves the output of a command as UTF-16.
  const text = new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? "utf-16le" : "utf-8").decode(bytes);
  if (text.includes("\0")) {
    throw new Error(`${file.name} is not text. Choose a text file, or a gzipped one.`);
  }
  const asSent = new URLSearchParams({ text: text.replace(/\r?\n/g, "\r\n") }).toString();
  if (bytes.length > most || asSent.length > most) {
    throw new Error(`${file.name} is too large: this form takes ${mostMiB} MiB as a browser sends it.`);
  }
  return text;
}

// A chosen file is read into its text area, where it can be seen and mended.
document.addEventListener("change", async ({ target }) => {
  if (!(target instanceof HTMLInputElement)) return;
  const area = textArea(target.dataset.into);
  const file = target.files?.[0];
  if (!area || !file) return;
  target.parentElement?.querySelector(".unread")?.remove();
  try {
    area.value = await textOf(file, Number(target.dataset.mostMib));
    area.dispatchEvent(new Event("input", { bubbles: true }));
  } catch (error) {
    const reason = error instanceof Error ? error.message : String(error);
    const fault = { className: "fault unread", role: "alert", textContent: reason };
    target.after(Object.assign(document.createElement("p"), fault));
    target.value = "";
  }
});

// Choosing a file must not have the form checked, which would redraw it and drop the reason above.
document.addEventListener(
  "input",
  (event) => {
    if (event.target instanceof HTMLInputElement && event.target.type === "file") event.stopPropagation();
  },
  { capture: true },
);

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
