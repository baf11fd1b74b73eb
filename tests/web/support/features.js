// The page's features, without a browser.
import fs from "node:fs";
import { createApp } from "../../../web/model/app.js";

const folder = new URL("../../../web/features/", import.meta.url);
export const FEATURE_NAMES = fs.readdirSync(folder);

const features = await Promise.all(
  FEATURE_NAMES.map(async (name) => (await import(`${folder}${name}/index.js`))[`${name}Feature`]),
);

export const newApp = () => createApp(features);
