// Calls to the engine. Addresses are relative, so the page works under any path.

import { remembered, set, state } from "./store.js";

const segmentMemory = 3600e3;
const segmentsPerSlot = 500;
// The engine sends every second, so a longer silence means that the connection is dead.
const silenceLimit = 10e3;

export async function request(path, options = {}) {
  const token = remembered("token", "sessionStorage");
  const answer = await fetch(path, { ...options, headers: token ? { Authorization: "Bearer " + token } : {} });
  if (answer.status === 401) set({ signIn: true });
  if (answer.ok) return answer;
  const problem = await answer.json().catch(() => ({}));
  throw Object.assign(new Error(problem.errors?.[0]?.message ?? problem.detail ?? answer.statusText), { status: answer.status });
}

export const query = (params) => "?" + new URLSearchParams(Object.entries(params).filter(([, value]) => value));

export const get = async (path) => (await request(path)).json();

export const post = async (path) => (await request(path, { method: "POST" })).json();

// A message that several lanes receive is a job in each.
export const nameOf = (job) => `${job.id ?? job.job_id}@${job.lane}`;

export const jobPath = (job) => "v1/jobs/" + encodeURIComponent(nameOf(job));

const takers = {
  hello(hello) {
    state.segments.clear();
    state.readOnly = hello.read_only;
  },
  status(status) {
    Object.assign(state, { status, live: true, signIn: false, skew: Date.parse(status.time) - Date.now() });
  },
  timeline(segments) {
    // Open ones are sent each time. One that is missing has become part of the one before it.
    for (const [id, known] of state.segments) {
      if (!known.end || Date.parse(known.end) < Date.now() + state.skew - segmentMemory) state.segments.delete(id);
    }
    for (const segment of segments) state.segments.set(segment.id, segment);
    for (const ofSlot of Map.groupBy(state.segments.values(), (one) => one.slot).values()) {
      for (const old of ofSlot.slice(0, -segmentsPerSlot)) state.segments.delete(old.id);
    }
    set({});
  },
};

let following;

// follow keeps the state live until it is called again or stopped. EventSource cannot send a token.
export async function follow() {
  stopFollowing();
  const own = (following = new AbortController());
  while (!own.signal.aborted) {
    const failure = await listen(own.signal).catch((error) => error);
    if (own.signal.aborted || failure?.status === 401) return;
    set({ live: false, failure: failure?.status ? failure.message : null });
    await new Promise((wake) => setTimeout(wake, 2000));
  }
}

export const stopFollowing = () => following?.abort();

async function listen(stop) {
  const silent = new AbortController();
  let timer = setTimeout(() => silent.abort(), silenceLimit);
  const answer = await request("v1/events?include=status,timeline", { signal: AbortSignal.any([stop, silent.signal]) });
  const reader = answer.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let text = "", chunk; !(chunk = await reader.read()).done; ) {
    clearTimeout(timer);
    timer = setTimeout(() => silent.abort(), silenceLimit);
    const messages = (text + chunk.value).split("\n\n");
    text = messages.pop();
    for (const message of messages) {
      const [, kind, data] = /^event: (\w+)\ndata: ([^]*)/m.exec(message) ?? [];
      takers[kind]?.(JSON.parse(data));
    }
  }
}
