// Keeps an open leaderboard up to date, its comparison at two ticks, and its headings in view.
const REFRESH_MILLISECONDS = 3000;
const board = document.getElementById("board");
const boxes = () => [...board.querySelectorAll("[type=checkbox][name=entry]")];
// The ids of the entries to compare, oldest first.
let ticked = [];

// Replacing the board would throw away what the reader is in the middle of.
function isInUse() {
  // The filters stand open for as long as one applies.
  const busy = board.querySelector("details[open]:not(.applied), :focus-visible:not([name=entry], #compare button)");
  const typed = [...board.querySelectorAll("[type=search], .board-filters input")].some((each) => each.value !== each.defaultValue);
  return busy || typed || board.querySelector("option[selected]:not(:checked)");
}

function replaceBoard(fresh) {
  const { scrollLeft = 0, scrollTop = 0 } = board.querySelector(".table-frame") ?? {};
  const focused = board.querySelector(":focus");
  // Under its old address, a plot would not be fetched again.
  const mark = `&version=${fresh.dataset.version}`;
  for (const image of fresh.querySelectorAll("img")) image.setAttribute("src", image.getAttribute("src") + mark);
  for (const source of fresh.querySelectorAll("source")) source.srcset += mark;
  board.dataset.version = fresh.dataset.version;
  board.replaceChildren(...fresh.childNodes);
  fitTable();
  board.querySelector(".table-frame")?.scrollTo(scrollLeft, scrollTop);
  for (const box of boxes()) box.checked = ticked.includes(box.value);
  followTicks();
  [...board.querySelectorAll("input, button")].find((each) => each.isEqualNode(focused))?.focus({ preventScroll: true });
}

async function refresh() {
  if (document.hidden || isInUse()) return;
  const reply = await fetch(location.href, { headers: { "If-None-Match": `"${board.dataset.version}"` } });
  if (reply.status !== 200) return;
  const fresh = new DOMParser().parseFromString(await reply.text(), "text/html").getElementById("board");
  if (fresh && !isInUse()) replaceBoard(fresh);
}

async function keepRefreshing() {
  // While the site cannot be reached, the next round tries again.
  await refresh().catch(() => {});
  setTimeout(keepRefreshing, REFRESH_MILLISECONDS);
}

function followTicks() {
  const checked = boxes().filter((box) => box.checked).map((box) => box.value);
  ticked = [...new Set([...ticked, ...checked])].filter((entry) => checked.includes(entry)).slice(-2);
  for (const box of boxes()) box.checked = ticked.includes(box.value);
  document.getElementById("compare")?.classList.toggle("ready", ticked.length === 2);
}

// The last tick comes along to another page, order or search.
function withTick(query) {
  if (ticked.length) query.set("entry", ticked.at(-1));
  else query.delete("entry");
  return query;
}

function fitTable() {
  const frame = board.querySelector(".table-frame");
  if (!frame) return;
  frame.classList.toggle("fits", frame.firstElementChild.offsetWidth <= frame.offsetWidth);
  frame.previousElementSibling.hidden = false;
}

board.addEventListener("change", followTicks);
board.addEventListener("click", ({ target }) => {
  const link = target.closest("a");
  if (link?.pathname === location.pathname) link.search = withTick(new URLSearchParams(link.search));
});
board.addEventListener("formdata", ({ target, formData }) => target.id === "compare" || withTick(formData));
// After Back, the browser has put the ticks back by now.
addEventListener("pageshow", followTicks);
// In the next frame, since it changes the height that is being observed.
new ResizeObserver(() => requestAnimationFrame(fitTable)).observe(board);
fitTable();
setTimeout(keepRefreshing, REFRESH_MILLISECONDS);
