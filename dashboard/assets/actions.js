// What an operator can do. A change to more than one job, and what cannot be undone, is asked about first.

import { get, jobPath, post, query, request } from "./api.js";
import { h } from "./dom.js";
import { count, shortID } from "./format.js";
import { t } from "./i18n.js";
import { load } from "./load.js";
import { set, state } from "./store.js";

// The states that each change applies to.
const changes = {
  retry: ["dead", "cancelled", "expired", "delayed", "retrying", "delivering"],
  promote: ["queued", "delayed", "retrying"],
  cancel: ["queued", "delayed", "retrying", "running", "delivering", "dead"],
};

// Without a state in the filter, a change to all leaves out what it would surprise anyone to include.
const unstated = { retry: ["dead"], promote: changes.promote, cancel: ["queued", "delayed", "retrying", "running"] };

const callsAtOnce = 4;

export const verbs = Object.keys(changes);

// A job with no history is still at the broker, where nothing can move it. One in a FIFO lane keeps its place.
const mayMove = (job) => job.history.length > 0 && state.status.lanes.some((lane, i) => lane.name === job.lane && i > 0 && lane.order !== "fifo");

export const applies = (verb, job) => changes[verb].includes(job.state) && (verb !== "promote" || mayMove(job));

export const statesFor = (verb, filter) => (filter.state ? changes[verb].filter((one) => one === filter.state) : unstated[verb]);

// The second click of a double one would hit whatever the first has brought to that place.
export const button = (label, act, props = {}) => !state.readOnly && h("button", { type: "button", onclick: (event) => event.detail > 1 || act(), ...props }, label);

// A job may have moved on since it was seen: cancelling a dead letter that someone has replayed would stop a live job.
const change = (verb, path, states) => post(`${path}/${verb}` + query({ if_state: states.join() }));

let noticeTimer;

function tell(text, bad = false) {
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => set({ notice: null }), bad ? 15e3 : 4e3);
  set({ notice: { text, bad } });
}

async function attempt(act) {
  try {
    tell(await act());
  } catch (error) {
    tell(error.message, true);
  }
  await load();
}

// A search that ends late must not put its question in the place of one that is being answered.
const ask = (text, label) => !state.question && new Promise((answer) => set({ question: { text, label, answer } }));

export function reply(yes) {
  state.question?.answer(yes);
  set({ question: null });
}

export async function changeJob(verb, job) {
  if (verb === "cancel" && !(await ask(t("ask.cancel", { id: shortID(job.id) }), t("do.cancel")))) return;
  const states = unstated[verb].includes(job.state) ? unstated[verb] : [job.state];
  await attempt(() => change(verb, jobPath(job), states).then(() => t("did." + verb, { count: 1 })));
}

export const setPaused = (lane, paused) => {
  const verb = paused ? "pause" : "resume";
  return attempt(() => post(`v1/lanes/${encodeURIComponent(lane)}/${verb}`).then(() => t("did." + verb, { lane })));
};

export async function release(slot) {
  if (await ask(t("ask.release", { slot }), t("do.release"))) {
    await attempt(() => post(`v1/slots/${slot}/release`).then(() => t("did.release", { slot })));
  }
}

// changeAll finds the jobs first, so that the question has their number and no later job is caught.
export const changeAll = (verb, filter, isMeant = () => true) =>
  attempt(async () => {
    const paths = new Set();
    for (const each of statesFor(verb, filter)) {
      let cursor;
      do {
        tell(t("bulk.finding", { count: count(paths.size) }));
        const page = await get("v1/jobs" + query({ ...filter, state: each, cursor, limit: 1000 }));
        for (const job of page.jobs) if (applies(verb, job) && isMeant(job)) paths.add(jobPath(job));
        cursor = page.next;
      } while (cursor);
    }
    if (paths.size === 0) return t("bulk.none");
    set({ notice: null });
    const states = statesFor(verb, filter).map((one) => t("state." + one)).join(", ");
    if (!(await ask(t("ask.all." + verb, { count: count(paths.size), states }), t("do." + verb)))) return t("bulk.unchanged");

    const left = [...paths];
    const refusals = [];
    const work = async () => {
      while (left.length > 0) {
        if (left.length % 50 === 0) tell(t("bulk.left", { count: count(left.length) }));
        await change(verb, left.pop(), statesFor(verb, filter)).catch((error) => refusals.push(error.message));
      }
    };
    await Promise.all(Array.from({ length: callsAtOnce }, work));
    const done = t("did." + verb, { count: count(paths.size - refusals.length) });
    if (refusals.length > 0) throw new Error(`${done} ${t("bulk.refused", { count: count(refusals.length), reason: refusals[0] })}`);
    return done;
  });

// A link could not carry the token.
export const download = (job) =>
  attempt(async () => {
    const address = URL.createObjectURL(await (await request(jobPath(job) + "/result")).blob());
    Object.assign(document.createElement("a"), { href: address, download: job.id }).click();
    setTimeout(() => URL.revokeObjectURL(address), 60e3);
    return t("did.download");
  });
