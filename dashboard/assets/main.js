// The frame of the page, and what keeps it up to date.

import { reply } from "./actions.js";
import { actors } from "./actors.js";
import { follow, stopFollowing } from "./api.js";
import { charts } from "./charts.js";
import { h, render } from "./dom.js";
import { count } from "./format.js";
import { banner, level, sum, workerNow } from "./health.js";
import { language, t } from "./i18n.js";
import { jobPanel } from "./job.js";
import { deadLetters, firstJob, jobs } from "./jobs.js";
import { lanes } from "./lanes.js";
import { load } from "./load.js";
import { empty } from "./parts.js";
import { go, link, onChange, remember, remembered, route, set, state } from "./store.js";
import { timeline } from "./timeline.js";

const refreshInterval = 2000;
const views = { overview, jobs, dead: deadLetters };
const viewName = () => (Object.hasOwn(views, route().view ?? "") ? route().view : "overview");
const theme = () => remembered("theme") ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

function overview() {
  const all = state.status.lanes;
  if (all.length === 0) return null;
  const unused = state.segments.size === 0 && all.every((lane) => !lane.job_seconds && lane.queued + lane.delayed + lane.retrying + lane.done + lane.dead === 0);
  return [unused && h("section.card", { key: "first" }, firstJob()), workerNow(), timeline(), lanes(), charts(), actors()];
}

function topBar() {
  const choose = (name, value) => () => {
    remember(name, value);
    set({});
  };
  const dead = sum(state.status?.lanes ?? [], (lane) => lane.dead);
  const [otherLanguage, otherTheme] = [language() === "zh" ? "en" : "zh", theme() === "dark" ? "light" : "dark"];
  return h("header.top",
    h("a.brand", { href: "#" }, h("img", { src: "assets/icon.svg", alt: "" }), "Gantry", state.status && state.status.name !== "gantry" && h("span.muted.clip", state.status.name)),
    !state.signIn && h("nav.tabs", Object.keys(views).map((name) =>
      h("a", { href: link({ view: name }), "aria-current": name === viewName() && "page" }, t("title." + name), name === "dead" && dead > 0 && h("span.badge.dead", count(dead))))),
    h("div.row",
      state.readOnly && h("span.badge", { id: "read-only" }, t("readOnly")),
      h("button", { id: "language", lang: otherLanguage, onclick: choose("language", otherLanguage) }, otherLanguage === "zh" ? "中文" : "English"),
      h("button", { id: "theme", onclick: choose("theme", otherTheme) }, t("theme." + otherTheme))));
}

function signIn() {
  const submit = (event) => {
    event.preventDefault();
    remember("token", new FormData(event.target).get("token").trim(), "sessionStorage");
    start();
  };
  return h("form.card.sign-in", { key: "sign-in", onsubmit: submit },
    h("h1", t("signIn")), h("p.muted", t("signIn.hint")),
    h("label", t("signIn.token"), h("input", { name: "token", type: "password", required: true, pattern: "\\s*[!-~]+\\s*", autocomplete: "current-password" })),
    remembered("token", "sessionStorage") && h("p.error", { role: "alert" }, t("signIn.wrong")),
    h("button.primary", t("signIn")));
}

function content() {
  if (state.signIn) return signIn();
  if (!state.status) return empty(state.failure ?? t("connecting"));
  return [(viewName() === "overview" || level() === "bad") && banner(), h("div.view", { key: viewName() }, views[viewName()]())];
}

const question = () =>
  h("dialog", { key: "question", onclose: () => reply(false) }, h("p", state.question.text),
    h("div.row", h("span.spring"), h("button", { onclick: () => reply(false) }, t("ask.no")), h("button.primary", { id: "confirm", onclick: () => reply(true) }, state.question.label)));

let beforePanel = null;

function draw() {
  const root = document.documentElement;
  [root.lang, root.dataset.theme] = [language(), theme()];
  document.title = (state.status && level() !== "ok" ? "⚠ " : "") + (state.status ? `${state.status.name} · Gantry` : "Gantry");
  const [hadPanel, focused] = [Boolean(document.getElementById("job")), document.activeElement];
  render(document.getElementById("app"), h("div",
    topBar(), h("main", content()),
    h("div.notice", { key: "notice", role: "status", class: state.notice && (state.notice.bad ? "bad" : "good") }, state.notice?.text),
    state.status && !state.signIn && route().job && jobPanel(),
    state.question && question()).children);

  document.querySelector("dialog:not([open])")?.showModal();
  const panel = document.getElementById("job");
  if (panel && !hadPanel) {
    beforePanel = focused;
    panel.focus();
  } else if (hadPanel && !panel) {
    beforePanel?.focus();
  }
}

function start() {
  follow();
  load();
}

// Rows stay where they are while the pointer is on its way to one of their buttons.
let aimingUntil = 0;
addEventListener("pointermove", (event) => (aimingUntil = event.target.closest?.("#jobs td.tools, #dead td.tools") ? Date.now() + refreshInterval : 0));

// A search that had to read much of the ledger is not repeated unasked.
async function refresh() {
  if (!document.hidden && state.live && Date.now() >= aimingUntil && !(viewName() === "jobs" && state.list?.parts > 2 && !route().job)) await load();
  setTimeout(refresh, refreshInterval);
}

addEventListener("hashchange", () => {
  draw();
  load();
});

addEventListener("keydown", (event) => {
  if (event.key === "Escape" && route().job && !state.question) go({ job: "" });
  if (event.key === "/" && !event.target.matches("input, select") && state.status) {
    event.preventDefault();
    go({ view: "jobs", job: "" });
    draw();
    document.querySelector("input[name=find]")?.focus();
  }
});

// Browsers allow six connections to a server, so a tab that is out of sight gives its own up.
document.addEventListener("visibilitychange", () => (document.hidden ? stopFollowing() : start()));

onChange(draw);
draw();
start();
setTimeout(refresh, refreshInterval);
