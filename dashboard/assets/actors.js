// The actors, in the order in which a job passes through them.

import { h } from "./dom.js";
import { count, duration, none, percent, rounded } from "./format.js";
import { t } from "./i18n.js";
import { facts, laneChip, section } from "./parts.js";
import { state } from "./store.js";

export function actors() {
  const { actors: all, lanes } = state.status;
  const named = (name) => all.find((actor) => actor.name === name);
  const parser = named("parser");
  return section("actors", h("span.muted", t("actors.window")),
    h("div.diagram",
      h("div.fetchers", lanes.map((lane) => actor(named("fetcher/" + lane.name), [t("actors.fetcher"), laneChip(lane.name)], t("actors.fetcher.job", { topic: lane.topic })))),
      arrows(t("actors.messages"), t("actors.credit")),
      actor(named("supervisor"), t("actors.supervisor"), t("actors.supervisor.job")),
      arrows(t("actors.dueJobs"), t("actors.outcomes")),
      actor(parser, t("actors.parser"), t("actors.parser.job"), h("div.row", lanes.map((lane, i) => h("span.depth", laneChip(lane.name), count(parser.lanes[i])))))));
}

const arrows = (forth, back) => h("div.arrows", { "aria-hidden": "true" }, h("span.forth", forth), h("span.back", back));

function actor(status, title, job, extra) {
  const spread = ({ p50, p99 }) => (status.per_second ? `${duration(p50)} / ${duration(p99)}` : none);
  return h("div.actor", { class: status.restarts > 0 && "hurt", "data-actor": status.name },
    h("h3.row", title), h("p.muted", job), extra,
    facts([
      [t("actors.mailbox"), count(status.mailbox)],
      [t("actors.rate"), rounded(status.per_second)],
      [t("actors.waiting"), spread(status.waiting_seconds)],
      [t("actors.handling"), spread(status.handling_seconds)],
      [t("actors.busy"), percent(status.busy)],
      [t("actors.restarts"), count(status.restarts)],
    ]),
    status.last_panic && h("details", h("summary", t("actors.panic")), h("pre", status.last_panic)));
}
