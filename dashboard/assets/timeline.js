// What each slot has been doing.

import { nameOf } from "./api.js";
import { h } from "./dom.js";
import { clock, count, duration, shortID } from "./format.js";
import { t } from "./i18n.js";
import { choices, laneChip, laneStyle, section } from "./parts.js";
import { amended, now, route, state } from "./store.js";

const spans = { "15s": 15e3, "1m": 60e3, "10m": 600e3, "1h": 3600e3 };
const drawnSlots = 32;
const marks = { preempted: "paused", frozen: "paused", retrying: "failed", dead: "failed", postponed: "failed", split: "failed" };

// Unless one is chosen, the span is the shortest that holds a few jobs.
function chosenSpan() {
  const longest = Math.max(0, ...state.status.lanes.map((lane) => lane.job_seconds)) * 1000 || 10e3;
  return Object.hasOwn(spans, route().zoom ?? "") ? route().zoom : (Object.keys(spans).find((name) => spans[name] >= 4 * longest) ?? "1h");
}

export function timeline() {
  const name = chosenSpan();
  const end = state.live ? now() : Date.parse(state.status.time);
  const start = end - spans[name];
  const bySlot = Map.groupBy([...state.segments.values()].filter((one) => !one.end || Date.parse(one.end) > start), (one) => one.slot);
  const rows = Math.min(state.status.slots.length, drawnSlots, Math.max(4, ...bySlot.keys()));
  return section("timeline", choices(t("title.timeline"), "zoom", Object.keys(spans), name),
    h("div.timeline", { class: rows > 8 && "dense" },
      Array.from({ length: rows }, (_, i) => [
        h("span.muted", t("slot", { slot: i + 1 })),
        h("div.lane-track", (bySlot.get(i + 1) ?? []).map((one) => segment(one, start, end)), bySlot.size === 0 && i === 0 && h("span.hint", t("timeline.empty"))),
      ]),
      h("span"),
      h("div.axis", [0, 0.5].map((part) => h("span", clock(start + part * spans[name]))), h("span", t("now")))),
    h("div.legend", state.status.lanes.map((lane) => laneChip(lane.name)),
      ["slice", "paused", "resumed", "failed", "closed"].map((kind) => h("span", h("i.segment", { class: kind }), t("legend." + kind)))));
}

function segment(one, start, end) {
  const [began, ended] = [Date.parse(one.start), one.end ? Date.parse(one.end) : end];
  const from = Math.max(began, start);
  const place = `left: ${(100 * (from - start)) / (end - start)}%; width: ${(100 * Math.max(ended - from, 0)) / (end - start)}%;`;
  const took = duration((ended - began) / 1000);
  if (!one.lane) return h("span.segment.closed", { key: one.id, style: place, title: `${t("legend.closed")} · ${took}` });

  const about = [one.lane, one.jobs > 1 ? t("jobs", { count: count(one.jobs) }) : shortID(one.job_id), took, one.resumed && t("legend.resumed"), one.ending && t("event." + one.ending)];
  const slices = (one.marks ?? []).map(Date.parse).filter((at) => at > from && at < ended);
  // Marks that would run together say nothing.
  const crowded = slices.length > (300 * (ended - from)) / (end - start);
  return h("a.segment", {
    key: one.id, href: amended({ job: nameOf(one) }), tabindex: -1, title: about.filter(Boolean).join(" · "),
    class: [one.resumed && began >= start && "resumed", marks[one.ending]].filter(Boolean).join(" "), style: laneStyle(one.lane) + place,
  }, !crowded && slices.map((at) => h("b", { style: `left: ${(100 * (at - from)) / (ended - from)}%` })));
}
