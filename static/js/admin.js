// Follows a rescoring: its progress bar while it runs, and the whole page once it has finished.
async function followProgress() {
  try {
    const response = await fetch(location.href);
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    if (response.ok && !fresh.querySelector("[data-unfinished]")) {
      location.assign(location.href);
      return;
    }
    if (response.ok) document.getElementById("live-progress").replaceWith(fresh.getElementById("live-progress"));
  } catch {
    // The site may be restarting, so ask again.
  }
  setTimeout(followProgress, 1000);
}

if (document.querySelector("[data-unfinished]")) setTimeout(followProgress, 500);

// A browser shows next to nothing until a download begins, and the report takes seconds to write.
async function downloadWithProgress(event) {
  event.preventDefault();
  const link = event.currentTarget;
  const progress = document.getElementById(link.dataset.progress);
  if (!progress.hidden) return;
  progress.hidden = false;
  try {
    const response = await fetch(link.href);
    const [, download] = response.headers.get("Content-Disposition").match(/filename="(.+)"/);
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href, download }).click();
  } catch {
    // No file came. The page at that address says why.
    location.assign(link.href);
  }
  progress.hidden = true;
}

document.querySelector("a[data-progress]")?.addEventListener("click", downloadWithProgress);

// Checking truth can take seconds, and a second click would upload it, or send a mail, twice.
const BUSY_MILLISECONDS = 5000;
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches("[data-busy]")) return;
  if (form.ariaBusy === "true") {
    event.preventDefault();
    return;
  }
  form.ariaBusy = "true";
  const release = () => (form.ariaBusy = "false");
  if (chosenInputs(form).length) {
    event.preventDefault();
    sendKeepingFiles(form, event.submitter).finally(release);
  } else {
    // The reader may stop the page from loading, and try again.
    setTimeout(release, BUSY_MILLISECONDS);
  }
});

const chosenInputs = (form) => [...form.querySelectorAll("[type=file]")].filter((input) => input.files.length);

// No page can load with a file already chosen. So the form is sent from here, and its errors are put into this page.
async function sendKeepingFiles(form, button) {
  const request = { method: "POST", body: new FormData(form, button), headers: { "X-Requested-With": "fetch" } };
  const response = await fetch(form.getAttribute("action") ?? location.href, request).catch(() => null);
  if (response?.status === 204) {
    location.assign(response.headers.get("Location"));
    // The form stays busy while the next page loads.
    return new Promise((resolve) => setTimeout(resolve, BUSY_MILLISECONDS));
  }
  if (!response) {
    return showFault(form, "No answer came. If you changed a file after choosing it, choose it again. Otherwise check your connection.");
  }
  if (!response.ok) {
    const reason = response.status === 413 ? "The upload is larger than this site takes" : "The server refused it";
    return showFault(form, `${reason} (HTTP ${response.status}).`);
  }
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  const chosen = chosenInputs(form);
  document.title = fresh.title;
  document.querySelector("main").replaceWith(fresh.querySelector("main"));
  for (const { id, files } of chosen) {
    const input = document.getElementById(id);
    if (input) input.files = files;
  }
  document.dispatchEvent(new Event("mainreplaced"));
  scrollTo(0, 0);
  document.querySelector("main [role=alert]")?.scrollIntoView({ block: "center" });
}

function showFault(form, text) {
  form.querySelector(".fault")?.remove();
  const notice = Object.assign(document.createElement("p"), { className: "notice error fault", role: "alert" });
  notice.textContent = text;
  form.prepend(notice);
  notice.scrollIntoView({ block: "center" });
}
