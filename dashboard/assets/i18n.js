import en from "./en.js";
import { remembered } from "./store.js";
import zh from "./zh.js";

export const language = () => ((remembered("language") ?? navigator.language).startsWith("zh") ? "zh" : "en");

const texts = () => (language() === "zh" ? zh : en);

export const has = (key) => key in texts();

// t returns a text with its {names} filled in.
export const t = (key, values = {}) => (texts()[key] ?? key).replace(/\{(\w+)\}/g, (_, name) => values[name] ?? "");
