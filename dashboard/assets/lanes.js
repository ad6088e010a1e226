import { button, setPaused } from "./actions.js";
import { h } from "./dom.js";
import { count, duration, estimate, none, ticking } from "./format.js";
import { waitingIn } from "./health.js";
import { t } from "./i18n.js";
import { laneChip, section, table } from "./parts.js";
import { link, state } from "./store.js";

const jobsIn = (name) => ({
  name: t("state." + name),
  class: "number",
  cell: (lane) => (lane[name] ? h("a", { class: name, href: link({ view: "jobs", lane: lane.name, state: name }) }, count(lane[name])) : h("span.muted", "0")),
});

function atBroker(lane) {
  if (lane.at_broker?.measured) return lane.at_broker.messages ? count(lane.at_broker.messages) : h("span.muted", "0");
  return h("span.muted", { title: t("lanes.uncounted") }, t(lane.backlog && lane.queued ? "lanes.some" : "lanes.unknown"));
}

function drain(lane) {
  if (waitingIn(lane) === 0) return h("span.muted", none);
  return lane.drain_seconds ? estimate(lane.drain_seconds, lane.drain_is_lower_bound) : h("span.muted", t("lanes.measuring"));
}

export function lanes() {
  const all = state.status.lanes;
  const optional = (seconds, format) => (seconds ? format(seconds) : h("span.muted", none));
  return section("lanes", h("span.muted", t("lanes.order")), table([
    { name: t("lane"), class: "lead", cell: (lane) => [laneChip(lane.name), lane.order && h("span.badge", lane.order), lane.paused && h("span.badge.retrying", t("lanes.paused"))] },
    { name: t("lanes.atBroker"), class: "number", cell: atBroker },
    ...["queued", "running", "delayed", "retrying", ...(all.some((lane) => lane.delivering) ? ["delivering"] : []), "done", "dead"].map(jobsIn),
    { name: t("lanes.oldest"), class: "number", cell: (lane) => optional(lane.oldest_wait_seconds, ticking) },
    { name: t("lanes.usual"), class: "number", cell: (lane) => optional(lane.job_seconds, duration) },
    { name: t("lanes.drain"), class: "number", cell: drain },
    { name: "", class: "tools", cell: (lane) => button(t(lane.paused ? "do.resume" : "do.pause"), () => setPaused(lane.name, !lane.paused), { "aria-label": `${t(lane.paused ? "do.resume" : "do.pause")} ${lane.name}` }) },
  ], all, (lane) => lane.name));
}
