import fs from "node:fs";
import { URL } from "node:url";
import js from "@eslint/js";
import globals from "globals";

const SHARED_FOLDERS = ["base", "protocol", "model", "plot", "ui"];

const main = fs.readFileSync(new URL("web/main.js", import.meta.url), "utf8");
const featureList = main.slice(main.indexOf("const FEATURES = [")).split("]")[0];
const FEATURES = [...featureList.matchAll(/(\w+)Feature\b/g)].map(([, name]) =>
  name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`),
);

/** Each folder of the page may import only those before it. */
const importRules = [...SHARED_FOLDERS, ...FEATURES].map((folder, index, order) => {
  const isShared = SHARED_FOLDERS.includes(folder);
  const allowed = order.slice(0, index).join("|");
  const pattern = {
    regex: `^(?!\\./\\w+\\.js$|(\\.\\./)+(${allowed})/\\w+\\.js$)`,
    message: `${folder} may import only from the folders before it: ${order.join(", ")}.`,
  };
  return {
    files: [`web/${isShared ? "" : "features/"}${folder}/*.js`],
    rules: { "no-restricted-imports": ["error", { patterns: [pattern] }] },
  };
});

export default [
  { ignores: ["build*/"] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Names from the config must stay text.",
        })),
      ],
    },
  },
  { files: ["web/**"], languageOptions: { globals: globals.browser } },
  { files: ["tests/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
  ...importRules,
];
