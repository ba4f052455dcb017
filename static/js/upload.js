// Drag and drop, and a progress bar, for the submit page. The form also works without this file.
import { checksumOf, isResumable, sendFile, size } from "./resumable.js";

const MEGABYTE = 2 ** 20;
const NAMES_SHOWN = 3;

function listed(files) {
  const names = files.map((file) => file.name);
  const more = names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : "";
  return names.slice(0, NAMES_SHOWN).join(", ") + more;
}

function enhance(form) {
  const input = form.elements.files;
  const zone = form.querySelector(".dropzone");
  const progress = form.querySelector(".upload-progress");
  const outcome = form.querySelector("#outcome");
  const totalSize = () => [...input.files].reduce((sum, file) => sum + file.size, 0);
  const kind = () => form.elements.kind?.value ?? form.dataset.kind;
  let chosen = [];
  // The files that the last choice took the place of.
  let replaced = [];

  function refuse(reason) {
    const notice = Object.assign(document.createElement("p"), { className: "notice error", textContent: reason });
    notice.setAttribute("role", "alert");
    outcome.replaceChildren(notice);
  }

  function obstacle() {
    const { megabytes, programMegabytes, mostFiles } = form.dataset;
    const limit = (kind() === "program" ? programMegabytes : megabytes) * MEGABYTE;
    if (!input.files.length) return "Choose at least one file.";
    if (input.files.length > mostFiles) return `An upload holds at most ${mostFiles} files. Send them in one zip.`;
    if (totalSize() > limit) return `The upload is ${size(totalSize())}; the limit is ${size(limit)}.`;
    return "";
  }

  // A file takes the place of an earlier one of its name. A program is always one file.
  function choose(files, { adding = false } = {}) {
    const names = new Set([...files].map((file) => file.name));
    const others = chosen.filter((file) => !names.has(file.name));
    const adds = adding && kind() !== "program";
    [chosen, replaced] = adds ? [[...others, ...files], []] : [[...files], names.size ? others : []];
    const list = new DataTransfer();
    for (const file of chosen) list.items.add(file);
    input.files = list.files;
    showChosen();
  }

  function showChosen() {
    zone.querySelector(".chosen").textContent = chosen.length ? `${listed(chosen)} (${size(totalSize())})` : "";
    zone.querySelector(".clear-files").hidden = !chosen.length;
    zone.querySelector(".replaced").hidden = !replaced.length;
    zone.querySelector(".replaced span").textContent = `In place of ${listed(replaced)}.`;
    zone.querySelector(".replaced button").hidden = kind() === "program";
    outcome.replaceChildren();
    if (chosen.length && obstacle()) refuse(obstacle());
    else if (isResumable(input.files)) checksumOf(input.files[0]);
  }

  function report(share, text) {
    progress.querySelector("progress").value = share;
    progress.querySelector("span").textContent = text;
  }

  function showProgress({ loaded, total }) {
    report(loaded / total, loaded < total ? `${size(loaded)} of ${size(total)}` : "Sent. Waiting for the server…");
  }

  function setBusy(isBusy) {
    progress.hidden = !isBusy;
    for (const button of form.querySelectorAll("button")) button.disabled = isBusy;
  }

  function showReply(request) {
    const reply = request.response?.querySelector("#outcome");
    if (request.status === 200 && !reply) {
      // Or the Back button would bring back a form that is ready to spend another slot on the same files.
      choose([]);
      return location.assign(request.responseURL);
    }
    setBusy(false);
    if (reply) outcome.replaceChildren(...reply.childNodes);
    else refuse(`The server refused the upload (HTTP ${request.status}). Reload the page, and try again.`);
    outcome.focus();
  }

  function showBreak() {
    setBusy(false);
    refuse(
      "The upload broke off. If you changed a file after choosing it, choose it again. " +
        "Otherwise reload the page, and see below whether it arrived.",
    );
  }

  async function send(checkAddress) {
    const address = new URL(checkAddress ?? form.action, location);
    const fields = new FormData(form);
    const request = new XMLHttpRequest();
    outcome.replaceChildren();
    showProgress({ loaded: 0, total: totalSize() || 1 });
    setBusy(true);
    if (!checkAddress && isResumable(input.files)) {
      try {
        const uploads = `${form.dataset.uploads}&kind=${kind()}`;
        address.searchParams.set("upload", await sendFile(input.files[0], uploads, form, report));
      } catch (error) {
        setBusy(false);
        return refuse(error.message);
      }
      fields.delete("files");
    } else {
      request.upload.addEventListener("progress", showProgress);
    }
    request.open("POST", address);
    request.responseType = "document";
    request.addEventListener("load", () => showReply(request));
    request.addEventListener("error", showBreak);
    request.send(fields);
  }

  function drop(event) {
    event.preventDefault();
    zone.classList.remove("is-target");
    if ([...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory)) {
      return refuse("That is a folder. Drop the files in it, or a zip of it.");
    }
    // After a check or a refusal, the next file is most often the corrected one.
    choose(event.dataTransfer.files, { adding: !outcome.childElementCount });
  }

  // A PDF that is dropped on its field of the fact sheet is no result file.
  const isOtherField = ({ target }) => target.type === "file" && target !== input;
  const carriesFiles = (event) => event.dataTransfer.types.includes("Files") && !isOtherField(event);
  // The whole page takes a drop, since a near miss would make the browser open the file instead.
  document.addEventListener("dragover", (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    zone.classList.add("is-target");
  });
  document.addEventListener("dragleave", () => zone.classList.remove("is-target"));
  document.addEventListener("drop", (event) => carriesFiles(event) && drop(event));
  input.addEventListener("change", () => choose(input.files));
  zone.querySelector(".clear-files").addEventListener("click", () => choose([]));
  zone.querySelector(".replaced button").addEventListener("click", () => choose(replaced, { adding: true }));
  // The two kinds of upload have different limits.
  form.addEventListener("change", ({ target }) => target.name === "kind" && showChosen());
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (obstacle()) refuse(obstacle());
    else send(event.submitter?.getAttribute("formaction"));
  });
  outcome.addEventListener("click", ({ target }) => {
    if (target.name !== "encoding") return;
    // The choice stays in the list, for the Submit that follows.
    form.querySelector("#id_encoding").value = target.value;
    form.requestSubmit(form.querySelector("#check"));
  });
  // A browser cannot point at a faulty field that is folded away.
  form.addEventListener("invalid", (event) => event.target.closest("details")?.setAttribute("open", ""), true);
  // The Back button may restore the page as it was while sending.
  window.addEventListener("pageshow", (event) => event.persisted && setBusy(false));
  zone.querySelector(".drop-hint").hidden = false;
  // A file may have been chosen before this script had loaded.
  if (input.files.length) choose(input.files);
}

document.querySelectorAll("#upload").forEach(enhance);
