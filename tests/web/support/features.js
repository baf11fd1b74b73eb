// The page's features, without a browser.
import fs from "node:fs";
import { createApp } from "../../../web/model/app.js";

/** Gives the page an address, and empty storage. */
export function fakeStorage() {
  globalThis.location = new URL("http://receiver.test/");
  for (const name of ["localStorage", "sessionStorage"]) {
    const items = new Map();
    const value = {
      getItem: (key) => items.get(key) ?? null,
      setItem: (key, text) => items.set(key, text),
      removeItem: (key) => items.delete(key),
    };
    Object.defineProperty(globalThis, name, { value, configurable: true });
  }
}

const folder = new URL("../../../web/features/", import.meta.url);
export const FEATURE_NAMES = fs.readdirSync(folder);

export const camelCase = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());

const features = await Promise.all(
  FEATURE_NAMES.map(
    async (name) => (await import(`${folder}${name}/index.js`))[`${camelCase(name)}Feature`],
  ),
);

export const newApp = () => createApp(features);
