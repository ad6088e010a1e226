// The list of jobs, and the dead letters by their error.

import { applies, button, changeAll, changeJob, statesFor, verbs } from "./actions.js";
import { nameOf } from "./api.js";
import { h } from "./dom.js";
import { ago, count, estimate, none } from "./format.js";
import { t } from "./i18n.js";
import { currentList } from "./load.js";
import { badge, empty, jobLink, laneChip, progress, section, table } from "./parts.js";
import { amended, go, link, route, state } from "./store.js";

const states = ["queued", "running", "delayed", "retrying", "delivering", "done", "dead", "cancelled", "expired"];

export const jobButtons = (job) => verbs.filter((verb) => applies(verb, job)).map((verb) => button(t("do." + verb), () => changeJob(verb, job), { key: verb, "data-verb": verb }));

export function jobs() {
  const list = currentList();
  const tools = list?.jobs.length > 0 && h("div.row", verbs
    .filter((verb) => list.jobs.some((job) => statesFor(verb, list.filter).includes(job.state) && applies(verb, job)))
    .map((verb) => button(t("do.all." + verb), () => changeAll(verb, list.filter), { key: verb, "data-all": verb })));
  return section("jobs", tools, filters(route()), found(list));
}

function filters(place) {
  const apply = (event) => {
    event.preventDefault();
    go({ ...Object.fromEntries(new FormData(event.currentTarget)), cursor: "" });
  };
  const select = (name, values, label) => h("label", t(name),
    h("select", { name, value: place[name] ?? "" }, h("option", { value: "" }, t("all")), values.map((value) => h("option", { value }, label(value)))));
  const input = (name) => h("label.wide", t("filter." + name), h("input", { name, type: "search", value: place[name] ?? "", autocomplete: "off", spellcheck: "false" }));
  return h("form.filters", { role: "search", onsubmit: apply, onchange: apply },
    input("find"), select("state", states, (name) => t("state." + name)), select("lane", state.status.lanes.map((lane) => lane.name), String), input("error"),
    h("button", t("filter.search")));
}

function found(list) {
  const place = route();
  if (!list) return empty(t("loading"));
  if (list.failure) return empty(t("jobs.failed"), list.failure);
  if (list.jobs.length === 0 && (place.find || place.state || place.lane || place.error || place.cursor)) {
    return empty(t("jobs.noMatch"), [t("jobs.noMatchHint"), " ", h("a", { href: link({ view: "jobs" }) }, t("jobs.clear"))]);
  }
  if (list.jobs.length === 0) return firstJob();
  return [
    table([
      { name: t("job"), class: "lead", cell: (job) => [jobLink(job), job.key && h("span.muted.clip", { title: job.key }, job.key)] },
      { name: t("lane"), cell: (job) => laneChip(job.lane) },
      { name: t("state"), cell: (job) => badge(job.state) },
      { name: t("jobs.why"), class: "grow", cell: standing },
      { name: t("job.finish"), class: "number", cell: (job) => (job.finish_seconds === undefined ? h("span.muted", none) : estimate(job.finish_seconds, job.eta_is_lower_bound)) },
      { name: t("job.sent"), class: "number", cell: (job) => ago(job.sent) },
      { name: "", class: "tools", cell: jobButtons },
    ], list.jobs, nameOf),
    h("nav.row.pages", place.cursor && h("a", { href: amended({ cursor: "" }) }, t("jobs.newest")), list.next && h("a", { href: amended({ cursor: list.next }) }, t("jobs.older"))),
  ];
}

export const firstJob = () => empty(t("jobs.empty"), t("jobs.emptyHint"), `echo hello | gantry send ${state.status.lanes[0]?.name ?? "LANE"}`);

function standing(job) {
  if (job.state === "running" && !job.waits_for) return progress(job.progress) || t("jobs.attempt", { attempt: job.attempt });
  if (job.error && job.state !== "queued") return h("span.clip.error", { title: job.error }, job.error);
  if (!job.waits_for) return h("span.muted", job.ended ? t("jobs.ended", { ago: ago(job.ended) }) : none);
  return h("span.clip", job.position && h("strong", `#${count(job.position)} `), t("waits." + job.waits_for));
}

export function deadLetters() {
  const { dead } = state;
  if (!dead?.groups.length) return section("dead", null, dead ? empty(t("dead.empty"), t("dead.emptyHint")) : empty(t("loading")));
  const filter = (group) => ({ state: "dead", error: group.error });
  // The filter alone would also find the groups whose errors hold this one's.
  const changeGroup = (verb, group) => () => changeAll(verb, filter(group), (job) => (job.cause ?? "") === group.error);
  return section("dead", button(t("dead.retryAll"), () => changeAll("retry", { state: "dead" })),
    table([
      { name: t("job.error"), class: "lead grow", cell: (group) => h("a.cause", { href: link({ view: "jobs", ...filter(group) }) }, group.error || none) },
      { name: t("title.jobs"), class: "number", cell: (group) => count(group.jobs) },
      { name: t("dead.latest"), class: "number", cell: (group) => ago(group.latest) },
      { name: "", class: "tools", cell: (group) => [
        button(t("do.retry"), changeGroup("retry", group), { "data-all": "retry" }), button(t("dead.remove"), changeGroup("cancel", group)),
      ] },
    ], dead.groups, (group) => "cause " + group.error),
    dead.partial && h("p.muted", t("dead.partial")));
}
