// The server writes all markup. This script swaps it in, opens dialogs and sends decisions.
"use strict";

const POLL = 1000; // milliseconds
const MOST_CARDS = 500; // in one request
const DONE = {
  approve: "Your approval is recorded.",
  reject: "The plan is rejected.",
  cancel: "The plan is cancelled.",
  resolve: "The step is resolved.",
};
const CHANGED = "The plan changed while you were looking at it. Review it again.";
const OFFLINE = "The server does not answer, so this page may be out of date.";

const one = (selector) => document.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const state = () => one("main").dataset;

function say(text, tone = "") {
  Object.assign(byId("notice"), { textContent: text, className: tone });
}

// The page's own query holds the token and the plan.
async function ask(path, more = {}, options = {}) {
  const response = await fetch(`${path}${location.search}&${new URLSearchParams(more)}`, options);
  const isPlain = response.headers.get("Content-Type").startsWith("text/plain");
  if (isPlain) throw new Error(await response.text());
  return response;
}

// Replace an element, and keep what the person has opened, scrolled, typed and focused in it.
function swap(old, fresh) {
  const focused = document.activeElement;
  const kept = all("details[id], textarea[id], input[id], .graph, .items", old);
  const scrolled = kept.map((element) => [element.scrollLeft, element.scrollTop]);
  old.replaceWith(fresh);
  kept.forEach((was, index) => {
    const now = was.id ? byId(was.id) : fresh.querySelector(`.${was.className}`);
    for (const name of ["open", "value"]) if (now && name in was) now[name] = was[name];
    now?.scrollTo(...scrolled[index]);
  });
  if (!focused.isConnected) {
    const link = all("a", fresh).find((other) => other.href === focused.href);
    (byId(focused.id) || link)?.focus({ preventScroll: true });
  }
}

function put(parts = []) {
  const template = document.createElement("template");
  for (const part of parts) {
    template.innerHTML = part;
    const fresh = template.content.firstElementChild;
    if (fresh && byId(fresh.id)) swap(byId(fresh.id), fresh);
  }
}

async function showAgain() {
  const page = new DOMParser().parseFromString(await (await ask("/")).text(), "text/html");
  const [before, dialog] = [state().digest, one("dialog[open]")];
  swap(one("main"), page.querySelector("main"));
  document.title = page.title;
  filter();
  if (byId("notice").textContent !== CHANGED || !byId("approve")) say("");
  // Nobody is left with a finger on Approve over a page that they have not read.
  if (dialog?.id === "approve" || (before !== state().digest && byId("approve"))) {
    say(CHANGED, "warning");
  } else if (dialog) byId(dialog.id)?.showModal();
}

async function look() {
  const news = await (await ask("/news", { seq: state().seq || 0 })).json();
  if (news.version !== state().version) return showAgain();
  put(news.parts);
  const shown = (news.moved || []).filter((number) => one(`#steps #step-${number}`));
  while (shown.length) {
    put((await (await ask("/cards", { of: shown.splice(0, MOST_CARDS) })).json()).parts);
  }
  if (news.seq) state().seq = news.seq;
  if (news.seq) reveal(".graph:not(:hover, :focus) .node.running");
}

// Scroll the graph, and not the page, to a step.
function reveal(selector) {
  const node = one(selector);
  if (!node) return;
  const graph = node.closest(".graph");
  const [place, frame] = [node, graph].map((element) => element.getBoundingClientRect());
  const isSeen = place.left >= frame.left && place.right <= frame.right;
  if (!isSeen) graph.scrollBy(place.left - frame.left - frame.width / 3, 0);
}

// One at a time, so that an older answer never replaces a newer one.
let turn = Promise.resolve();
const inTurn = (job) => (turn = turn.then(job, job));

async function watch() {
  try {
    if (!document.hidden) await inTurn(look);
    if (byId("notice").className === "error") say("");
  } catch (error) {
    say(error instanceof TypeError ? OFFLINE : error.message, "error");
  }
  setTimeout(watch, POLL);
}

async function send(form, button) {
  const action = form.dataset.action;
  const body = new URLSearchParams(new FormData(form, button));
  const answer = await (await ask(`/${action}`, {}, { method: "POST", body })).json();
  const isAsked = action === "cancel" && answer.code === "locked"; // the run ends when it can
  const news = answer.code === "edited" ? CHANGED : isAsked && answer.problem;
  if (answer.problem && !news) throw new Error(answer.problem);
  form.closest("dialog")?.close();
  await showAgain();
  say(news || DONE[action], news ? "warning" : "good");
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.action) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  try {
    await inTurn(() => send(form, event.submitter));
  } catch (error) {
    form.querySelector(".problem").textContent = error instanceof TypeError ? OFFLINE : error.message;
  }
  form.ariaBusy = null;
});

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-opens]")) byId(target.dataset.opens).showModal();
  if (target.matches("[data-closes]")) target.closest("dialog").close();
  if (target.id === "notice") say("");
});

function filter() {
  const wanted = byId("filter")?.value.toLowerCase() || "";
  for (const row of all(".entries li")) row.hidden = !row.textContent.toLowerCase().includes(wanted);
}

document.addEventListener("input", filter);

// Go to the next or the previous of these elements, seen from the focus.
function move(selector, side) {
  const here = document.activeElement;
  const stops = all(selector).filter((stop) => stop.offsetParent && !stop.contains(here));
  const isLater = (stop) => here.compareDocumentPosition(stop) & Node.DOCUMENT_POSITION_FOLLOWING;
  (side > 0 ? stops.find(isLater) : stops.findLast((stop) => !isLater(stop)))?.focus();
}

const KEYS = {
  j: () => move(".card, .entry", 1),
  k: () => move(".card, .entry", -1),
  n: () => move(".card:is(.warning, .error)", 1),
  p: () => move(".card:is(.warning, .error)", -1),
  u: () => one("nav a").click(),
  d: () => one(".bar :is(button, a)")?.focus(),
  "/": () => one("input[type=search]")?.focus(),
};

document.addEventListener("keydown", (event) => {
  const isTaken = event.ctrlKey || event.metaKey || event.altKey;
  if (isTaken || event.target.closest("input, textarea, dialog") || !KEYS[event.key]) return;
  event.preventDefault();
  KEYS[event.key]();
});

reveal(".node:is(.running, .unknown, .failed)");
setTimeout(watch, POLL);
