// Throughput, wait and run time by lane. Charts are drawn in a box of 100 by 100, and stretched.

import { h } from "./dom.js";
import { clock, count, duration, rounded } from "./format.js";
import { t } from "./i18n.js";
import { spanOf } from "./load.js";
import { choices, empty, laneChip, laneStyle, section } from "./parts.js";
import { route, state } from "./store.js";

export function charts() {
  const { history } = state;
  const tools = choices(t("title.charts"), "span", ["5m", "1h", "24h"], spanOf(route()));
  if (!history?.lanes.some((lane) => lane.points.length > 0)) return section("charts", tools, empty(t("charts.empty"), t("charts.emptyHint")));

  const step = history.step_seconds * 1000;
  const steps = history.seconds / history.step_seconds;
  const start = (Math.floor(Date.parse(history.until) / step) + 1 - steps) * step;
  const lanes = history.lanes.map(({ name, points }) => ({ name, at: new Map(points.map((point) => [Math.round((Date.parse(point.time) - start) / step), point])) }));
  const frame = { lanes, start, step, columns: Array.from({ length: steps }, (_, i) => i), width: 100 / steps };
  return section("charts", tools,
    h("div.charts", throughput(frame), spread(frame, "wait"), spread(frame, "run")),
    h("div.legend", lanes.map((lane) => laneChip(lane.name)), h("span", h("i.stroke"), "p50"), h("span", h("i.stroke.dashed"), "p99")));
}

// ceiling returns a round number that is no less than the highest value, and has a round half.
function ceiling(highest, rounds = []) {
  const power = 10 ** Math.floor(Math.log10(highest || 1));
  return rounds.find((round) => highest > 50 && round >= highest) ?? [1, 2, 4, 6, 8, 10].map((digit) => digit * power).find((round) => round >= highest);
}

function throughput(frame) {
  const done = (lane, column) => lane.at.get(column)?.done ?? 0;
  const top = ceiling(Math.max(2, ...frame.columns.map((column) => frame.lanes.reduce((total, lane) => total + done(lane, column), 0))));
  const floors = frame.columns.map(() => 100);
  const bars = frame.lanes.map((lane) => h("path.bars", {
    style: laneStyle(lane.name),
    d: frame.columns.filter((column) => done(lane, column)).map((column) => {
      const height = (100 * done(lane, column)) / top;
      return `M${(column + 0.1) * frame.width},${(floors[column] -= height)}h${0.8 * frame.width}v${height}h${-0.8 * frame.width}z`;
    }).join(""),
  }));
  const describe = (point) => t("charts.point", { done: count(point.done), failed: count(point.failed) });
  return chart(frame, t("charts.throughput", { step: duration(frame.step / 1000) }), top, rounded, bars, describe);
}

function spread(frame, kind) {
  const of = (point) => point?.[kind + "_seconds"];
  const highest = Math.max(0, ...frame.lanes.flatMap((lane) => frame.columns.map((column) => of(lane.at.get(column))?.p99 ?? 0)));
  const top = ceiling(highest, [1, 2, 4, 10, 20, 40, 60, 120, 240, 480, 720, 1440, 2880].map((minutes) => minutes * 60));
  const lines = frame.lanes.flatMap((lane) => {
    const places = (quantile) => frame.columns.filter((column) => of(lane.at.get(column)))
      .map((column) => `${(column + 0.5) * frame.width},${100 - (100 * of(lane.at.get(column))[quantile]) / top}`);
    const style = laneStyle(lane.name);
    return places("p50").length === 0 ? [] : [
      h("path.line.dashed", { style, d: "M" + places("p99").join("L") }),
      h("path.line", { style, d: "M" + places("p50").join("L") }),
      h("path.line.dots", { style, d: places("p50").map((place) => `M${place}h0`).join("") }),
    ];
  });
  return chart(frame, t("charts." + kind), top, duration, lines, (point) => of(point) && `p50 ${duration(of(point).p50)}, p99 ${duration(of(point).p99)}`);
}

function chart(frame, title, top, format, shapes, describe) {
  const time = (column) => clock(frame.start + column * frame.step, frame.step < 60e3);
  const tips = frame.columns.map((column) => {
    const lines = frame.lanes.filter((lane) => lane.at.has(column) && describe(lane.at.get(column))).map((lane) => `${lane.name}: ${describe(lane.at.get(column))}`);
    return lines.length > 0 && h("rect.tip", { x: column * frame.width, width: frame.width, height: 100 }, h("title", [time(column), ...lines].join("\n")));
  });
  return h("figure.chart",
    h("figcaption", title),
    h("div.scale", [top, top / 2].map((value) => h("span", format(value))), h("span", "0")),
    h("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": title },
      [0, 50, 100].map((y) => h("line.grid", { x2: 100, y1: y, y2: y })), shapes, tips),
    h("div.axis", h("span", time(0)), h("span", t("now"))));
}
