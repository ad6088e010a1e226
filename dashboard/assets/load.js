// What the present view needs beyond the stream.

import { get, jobPath, query, request } from "./api.js";
import { route, set, state } from "./store.js";

export const pageSize = 50;
const previewSize = 64 << 10;

export const spanOf = (place) => (["5m", "1h", "24h"].includes(place.span) ? place.span : "5m");

const filterKey = ({ find, state, lane, error, cursor }) => JSON.stringify([find, state, lane, error, cursor]);

// The list shows only what was found for the present filter, so that no action takes one for another.
export const currentList = () => (state.list?.key === filterKey(route()) ? state.list : null);

export const currentJob = () => (state.job?.name === route().job ? state.job : null);

let generation = 0;

// load returns once all is fresh. An answer that a later call has overtaken is dropped.
export async function load() {
  const place = route();
  const own = ++generation;
  const stale = () => own !== generation;
  const loads = { jobs: loadList, dead: loadDead };
  const keep = (changes) => stale() || set(changes);
  await Promise.allSettled([(loads[place.view] ?? loadHistory)(place, stale).then(keep), place.job && loadJob(place.job).then(keep)]);
}

const loadHistory = async (place) => ({ history: await get("v1/history?span=" + spanOf(place)) });

const loadDead = async () => ({ dead: await get("v1/errors") });

async function loadList(place, stale) {
  const list = { key: filterKey(place), jobs: [], filter: { state: place.state, lane: place.lane, error: place.error } };
  try {
    const find = place.find?.trim();
    const byID = find && (await get("v1/jobs" + query({ ...list.filter, id: find }))).jobs.length > 0;
    list.filter[byID ? "id" : "key"] = find;
    // A search reads a large ledger in parts, of which some may hold nothing.
    list.next = place.cursor;
    do {
      const page = await get("v1/jobs" + query({ ...list.filter, cursor: list.next, limit: pageSize - list.jobs.length }));
      list.jobs.push(...page.jobs);
      list.next = page.next;
      list.parts = (list.parts ?? 0) + 1;
    } while (list.next && list.jobs.length < pageSize && !stale());
  } catch (error) {
    list.failure = error.message;
  }
  return { list };
}

async function loadJob(name) {
  const [found] = (await get("v1/jobs" + query({ id: name }))).jobs;
  const known = state.job?.name === name && state.job.found?.ended === found?.ended;
  const result = found?.result_size > 0 ? (known && state.job.result) || (await preview(found)) : null;
  return { job: { name, found, result } };
}

async function preview(job) {
  try {
    const reader = (await request(jobPath(job) + "/result")).body.getReader();
    const decoder = new TextDecoder();
    let text = "";
    for (let read = 0, chunk; read < previewSize && !(chunk = await reader.read()).done; read += chunk.value.length) {
      text += decoder.decode(chunk.value.subarray(0, previewSize - read), { stream: true });
    }
    await reader.cancel();
    return { text, binary: text.includes("\0"), cut: job.result_size > previewSize };
  } catch (error) {
    return { failure: error.message };
  }
}
