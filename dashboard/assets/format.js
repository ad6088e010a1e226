// Numbers and times as people read them.

import { language, t } from "./i18n.js";
import { now } from "./store.js";

export const none = "–";

export const count = (number) => number.toLocaleString(language());

export const rounded = (number) => number.toLocaleString(language(), { maximumSignificantDigits: number < 10 ? 2 : 3 });

export const percent = (share) => (share > 0 && share < 0.001 ? "<0.1" : rounded(share * 100)) + "%";

export function duration(seconds) {
  const unit = (number, name) => t("unit." + name, { n: number });
  if (seconds <= 0) return unit(0, "s");
  if (seconds < 1e-3) return unit(rounded(seconds * 1e6), "us");
  if (seconds < 1) return unit(rounded(seconds * 1e3), "ms");
  if (seconds < 10) return unit(rounded(seconds), "s");
  const whole = Math.round(seconds);
  for (const [size, name, part, partName] of [[86400, "d", 3600, "h"], [3600, "h", 60, "m"], [60, "m", 1, "s"]]) {
    const rest = Math.floor((whole % size) / part);
    if (whole >= size) return unit(Math.floor(whole / size), name) + (rest ? " " + unit(rest, partName) : "");
  }
  return unit(whole, "s");
}

// A time that counts up or down shows no fractions, which would only flicker.
export const ticking = (seconds) => duration(Math.round(seconds));

export const since = (time) => (now() - Date.parse(time)) / 1000;

export const ago = (time) => (time ? t("ago", { time: ticking(since(time)) }) : none);

export function clock(time, withSeconds = true) {
  const at = new Date(time);
  const day = Math.abs(at - now()) > 12 * 3600e3 ? { month: "short", day: "numeric" } : {};
  return at.toLocaleString(language(), { ...day, hour: "2-digit", minute: "2-digit", second: withSeconds ? "2-digit" : undefined, hour12: false });
}

export const estimate = (seconds, lowerBound) => t(lowerBound ? "atLeast" : "about", { time: ticking(Math.max(seconds, 1)) });

export function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 2);
  return `${rounded(bytes / 1024 ** power)} ${["B", "KiB", "MiB"][power]}`;
}

// Ids differ at their end.
export const shortID = (id) => (id.length > 12 ? "…" + id.slice(-10) : id);
