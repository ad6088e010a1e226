// Pieces that several views use.

import { nameOf } from "./api.js";
import { h } from "./dom.js";
import { count, shortID } from "./format.js";
import { t } from "./i18n.js";
import { amended, state } from "./store.js";

const laneColours = 8;

export const laneStyle = (name) => `--lane: var(--lane-${Math.max(state.status.lanes.findIndex((lane) => lane.name === name), 0) % laneColours});`;

export const laneChip = (name) => h("span.lane", { style: laneStyle(name) }, name);

export const badge = (name) => h("span.badge", { class: name }, t("state." + name));

export const jobLink = (job) => h("a.id", { href: amended({ job: nameOf(job) }), title: job.id ?? job.job_id }, shortID(job.id ?? job.job_id));

export const section = (name, tools, ...content) =>
  h("section.card", { id: name, "aria-labelledby": name + "-title" }, h("header", h("h2", { id: name + "-title" }, t("title." + name)), tools), content);

export const empty = (title, hint, command) => h("div.empty", h("strong", title), h("p", hint), command && h("code", command));

export const progress = ({ done, total } = {}) =>
  total > 0 &&
  h("span.progress",
    h("span.track", { role: "progressbar", "aria-label": t("job.progress"), "aria-valuenow": done, "aria-valuemax": total },
      h("span", { style: `width: ${Math.min(100, (100 * done) / total)}%` })),
    `${count(done)}/${count(total)}`);

export const facts = (pairs) => h("dl.facts", pairs.filter(([, value]) => value).map(([name, value]) => h("div", h("dt", name), h("dd", value))));

// table has columns of {name, cell, class}. On a phone its rows become cards, labelled from the same names.
export const table = (columns, rows, keyOf) =>
  h("table",
    h("thead", h("tr", columns.map((column) => h("th", { scope: "col", class: column.class }, column.name)))),
    h("tbody", rows.map((row) =>
      h("tr", { key: keyOf(row) }, columns.map((column) => h("td", { class: column.class, "data-name": column.name }, column.cell(row)))))));

export const choices = (label, param, values, chosen) =>
  h("nav.choices", { "aria-label": label },
    values.map((value) => h("a", { href: amended({ [param]: value }), "aria-current": value === chosen && "true" }, t("span." + value))));
