// The page's state. What a link should keep is in the address, after the #.

export const state = {
  status: null,
  live: false,
  failure: null,
  signIn: false,
  readOnly: false,
  // skew is how far the engine's clock is ahead of the browser's.
  skew: 0,
  segments: new Map(),
  history: null,
  list: null,
  job: null,
  dead: null,
  question: null,
  notice: null,
};

let draw = () => {};

export const onChange = (redraw) => (draw = redraw);

export function set(changes) {
  Object.assign(state, changes);
  draw();
}

export const now = () => Date.now() + state.skew;

export const route = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const link = (params) => "#" + new URLSearchParams(Object.entries(params).filter(([, value]) => value));

// amended links to this place with some things changed.
export const amended = (changes) => link({ ...route(), ...changes });

export const go = (changes) => (location.hash = amended(changes));

// A browser may refuse to store anything, and the page then only forgets.
const unstored = new Map();

export function remembered(name, storage = "localStorage") {
  try {
    return unstored.get(name) ?? window[storage].getItem("gantry." + name);
  } catch {
    return null;
  }
}

export function remember(name, value, storage = "localStorage") {
  try {
    window[storage].setItem("gantry." + name, value);
  } catch {
    unstored.set(name, value);
  }
}
