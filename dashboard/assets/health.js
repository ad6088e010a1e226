// The first thing on the page: whether all is well, and what the worker is doing.

import { button, release, setPaused } from "./actions.js";
import { h } from "./dom.js";
import { clock, count, estimate, since, ticking } from "./format.js";
import { has, t } from "./i18n.js";
import { jobLink, laneChip, laneStyle, progress, section } from "./parts.js";
import { link, state } from "./store.js";

const listedSlots = 12;
const listedAlarms = 8;

export const sum = (lanes, of) => lanes.reduce((total, lane) => total + of(lane), 0);

export const waitingIn = (lane) => lane.queued + (lane.at_broker?.messages ?? 0);

export function level() {
  if (!state.live || state.status.alarms.some((alarm) => alarm.severe)) return "bad";
  return state.status.alarms.length > 0 ? "warn" : "ok";
}

export function banner() {
  const { alarms, lanes, slots, time } = state.status;
  const dead = sum(lanes, (lane) => lane.dead);
  if (!state.live) {
    return h("section.banner.bad", { id: "health" }, h("h1", { role: "status" }, t("health.lost")), h("p", state.failure ?? t("health.lostSince", { time: clock(time) })));
  }
  const summary = { busy: slots.filter((slot) => slot.job_id).length, slots: slots.length, waiting: count(sum(lanes, waitingIn)) };
  return h("section.banner", { id: "health", class: level() },
    h("h1", { role: "status" }, t("health." + level())),
    slots.length > 0 && h("p", t("health.summary", summary), dead > 0 && [" · ", h("a", { href: link({ view: "dead" }) }, t("health.dead", { count: count(dead) }))]),
    alarms.length > 0 && h("ul", alarms.slice(0, listedAlarms).map(alarmItem), alarms.length > listedAlarms && h("li", t("more", { count: alarms.length - listedAlarms }))));
}

// The engine words its alarms in English.
function alarmItem(alarm) {
  const worded = (part) => (has(`alarm.${alarm.kind}.${part}`) ? t(`alarm.${alarm.kind}.${part}`, alarm) : alarm[part]);
  return h("li",
    h("div", h("strong", worded("text")), " ", worded("fix"), alarm.detail && h("code", alarm.detail)),
    alarm.kind === "lane_paused" && button(t("do.resume"), () => setPaused(alarm.lane, false)),
    alarm.kind === "slot_closed" && button(t("do.release"), () => release(alarm.slot)),
    alarm.job_id && jobLink(alarm));
}

export function workerNow() {
  const { slots, frozen = [] } = state.status;
  const shown = slots.length > listedSlots ? slots.filter((slot) => slot.state !== "free").slice(0, listedSlots) : slots;
  const unlisted = slots.length - shown.length;
  return section("now", unlisted > 0 && h("span.muted", t("now.unlisted", { count: count(unlisted), free: count(slots.filter((slot) => slot.state === "free").length) })),
    h("div.slots", [...shown, ...frozen.slice(0, listedSlots)].map(slotCard)));
}

function slotCard(slot) {
  const title = h("div.row", h("strong", t("slot", { slot: slot.slot })), h("span.badge", { class: slot.state }, t("slot." + slot.state)),
    slot.unwell && h("span.badge.dead", t("slot.unwell")), slot.target && h("span.muted.clip", slot.target));
  if (slot.state === "unknown") {
    return h("div.slot.closed", title,
      h("div.row", h("span.muted", slot.closed_until ? t("slot.opensIn", { time: ticking(-since(slot.closed_until)) }) : t("slot.manual")),
        button(t("do.release"), () => release(slot.slot))));
  }
  if (!slot.job_id) return h("div.slot", title, h("div.muted", t("slot.idle")));
  const usual = state.status.lanes.find((lane) => lane.name === slot.lane).job_seconds;
  const ran = since(slot.since) - (slot.frozen_seconds ?? 0);
  const left = slot.expected_end ? -since(slot.expected_end) : usual - ran;
  return h("div.slot.busy", { style: laneStyle(slot.lane) }, title,
    h("div.row", laneChip(slot.lane), jobLink(slot), slot.batch && h("span.muted", t("slot.batch", { count: slot.batch }))),
    progress(slot.progress),
    h("div.muted", t("slot.ran", { time: ticking(ran) }), left > 0 && slot.state === "running" && " · " + t("slot.left", { time: estimate(left) })));
}
