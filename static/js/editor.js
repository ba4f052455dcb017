// The preview under a Markdown text area. While it is open, it follows the typing.
const PAUSE_MILLISECONDS = 400;
const FAILED = "The preview could not be loaded. Your text is unchanged.";

function startEditor(tools) {
  const form = tools.closest("form");
  const area = form.elements[tools.dataset.editor];
  const [button, preview] = tools.children;
  let timer;

  async function refresh() {
    const [text, competition] = [area.value, area.dataset.competition ?? ""];
    const body = new URLSearchParams({ text, competition, csrfmiddlewaretoken: form.elements.csrfmiddlewaretoken.value });
    try {
      const response = await fetch(tools.dataset.url, { method: "POST", body });
      const answer = await response.text();
      // A slow answer must not replace that for a newer text.
      if (text !== area.value) return;
      if (response.ok) preview.innerHTML = answer;
      else preview.textContent = response.headers.get("Content-Type").startsWith("text/plain") ? answer : FAILED;
    } catch {
      preview.textContent = FAILED;
    }
  }

  button.addEventListener("click", () => {
    preview.hidden = !preview.hidden;
    button.ariaExpanded = !preview.hidden;
    button.textContent = preview.hidden ? "Preview" : "Hide preview";
    if (!preview.hidden) refresh();
  });
  area.addEventListener("input", () => {
    clearTimeout(timer);
    if (!preview.hidden) timer = setTimeout(refresh, PAUSE_MILLISECONDS);
  });
}

const startEditors = () => document.querySelectorAll("[data-editor]").forEach(startEditor);
startEditors();
// From admin.js, when a form comes back with errors.
document.addEventListener("mainreplaced", startEditors);
