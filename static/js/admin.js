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

// Checking truth can take seconds, and a second click would upload it, or send a mail, twice.
const BUSY_MILLISECONDS = 5000;
for (const form of document.querySelectorAll("form[data-busy]")) {
  form.addEventListener("submit", (event) => {
    if (form.ariaBusy === "true") {
      event.preventDefault();
      return;
    }
    form.ariaBusy = "true";
    // A download leaves the page as it is.
    setTimeout(() => { form.ariaBusy = "false"; }, BUSY_MILLISECONDS);
  });
}
