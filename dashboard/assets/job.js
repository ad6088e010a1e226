// One job, in a panel beside whatever is open.

import { download } from "./actions.js";
import { h } from "./dom.js";
import { clock, count, estimate, since, size, ticking } from "./format.js";
import { t } from "./i18n.js";
import { jobButtons } from "./jobs.js";
import { currentJob } from "./load.js";
import { badge, empty, facts, laneChip, progress } from "./parts.js";
import { amended, go } from "./store.js";

export function jobPanel() {
  const loaded = currentJob();
  return h("aside.panel", { key: "job", id: "job", "aria-label": t("job"), tabindex: -1 },
    h("header", h("h2", t("job")), h("button", { type: "button", onclick: () => go({ job: "" }) }, t("close"))),
    loaded?.found ? details(loaded.found, loaded.result) : loaded ? empty(t("job.unknown"), t("job.unknownHint")) : empty(t("loading")));
}

function details(job, result) {
  const expected = (seconds) => seconds !== undefined && estimate(seconds, job.eta_is_lower_bound);
  return [
    h("code.whole-id", job.id),
    h("div.row", badge(job.state), laneChip(job.lane), h("span.spring"), jobButtons(job)),
    progress(job.progress),
    job.waits_for && h("p.why", h("strong", t("job.why")), " ", t("waits." + job.waits_for), job.state === "queued" && job.eta_seconds === undefined && h("span.muted", " " + t("job.unmeasured"))),
    facts([
      [t("job.position"), job.position && "#" + count(job.position)],
      [t("job.start"), job.state !== "running" && expected(job.eta_seconds)],
      [t("job.finish"), expected(job.finish_seconds)],
      [t("job.attempt"), job.attempt > 0 && String(job.attempt)],
      [t("job.lease"), job.lease_expires && t("job.leaseLeft", { time: ticking(-since(job.lease_expires)) })],
      [t("job.key"), job.key],
      [t("job.joined"), job.joined && h("a.id", { href: amended({ job: job.joined }) }, job.joined)],
      ...["sent", "due", "expires", "ended"].map((name) => [t("job." + name), job[name] && clock(job[name])]),
    ]),
    ["error", "delivery_error"].map((name) => job[name] && [h("h3", t("job." + name)), h("pre.error", job[name])]),
    result && [
      h("div.row", h("h3", t("job.result")), h("span.muted", size(job.result_size)), h("span.spring"),
        !result.failure && h("button", { type: "button", onclick: () => download(job) }, t("job.download"))),
      result.failure || result.binary ? h("p.muted", result.failure ?? t("job.binary")) : h("pre", { id: "result", tabindex: 0 }, result.text),
      result.cut && !result.binary && h("p.muted", t("job.cut")),
    ],
    h("h3", t("job.history")),
    job.history.length === 0 && h("p.muted", t(job.state === "done" ? "job.quick" : "job.atBroker")),
    h("ol.history", job.history.map((entry) => h("li", { "data-event": entry.event },
      h("time.muted", clock(entry.time)),
      h("div", t("event." + entry.event), entry.attempt > 1 && h("span.muted", " · " + t("jobs.attempt", entry)), entry.error && h("div.error", entry.error))))),
  ];
}
