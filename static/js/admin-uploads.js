// A large file in any of the admin's forms goes ahead by tus, and the form then names it in a field `upload.NAME`.
import { isResumable, sendFile } from "./resumable.js";

const address = document.querySelector("script[data-uploads]").dataset.uploads;
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const sending = new WeakSet();

async function sendAhead(input) {
  const [bar, text] = [element("progress", { ariaLabel: "Upload" }), element("span")];
  const status = element("p", { className: "upload-progress" });
  status.append(bar, " ", text);
  input.after(status);
  function report(share, words) {
    bar.value = share;
    text.textContent = words;
  }
  try {
    const value = await sendFile(input.files[0], address, input.form, report);
    return element("input", { type: "hidden", name: `upload.${input.name}`, value });
  } catch (error) {
    status.replaceChildren(element("span", { className: "notice error", role: "alert", textContent: error.message }));
    return null;
  }
}

async function sendFilesFirst(event) {
  const form = event.target;
  const inputs = [...form.querySelectorAll("[type=file]:enabled")].filter((input) => isResumable(input.files));
  if (!inputs.length) return;
  event.preventDefault();
  // Or the guard in admin.js would take the real submit, which follows, for a second click.
  event.stopPropagation();
  if (sending.has(form)) return;
  sending.add(form);
  form.querySelectorAll(".upload-progress").forEach((earlier) => earlier.remove());
  const fields = await Promise.all(inputs.map(sendAhead));
  sending.delete(form);
  if (fields.includes(null)) return;
  form.append(...fields);
  inputs.forEach((input) => (input.disabled = true));
  form.requestSubmit(event.submitter);
  // The Back button may restore the page as it is now.
  inputs.forEach((input) => (input.disabled = false));
  fields.forEach((field) => field.remove());
}

document.addEventListener("submit", sendFilesFirst, { capture: true });
