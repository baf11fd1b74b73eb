import js from "@eslint/js";
import globals from "globals";

/** The page's folders, each with those it may import. */
const LAYERS = {
  base: [],
  wire: ["base"],
  sound: ["base", "wire"],
  state: ["base", "wire", "sound"],
  actions: ["base", "wire", "sound", "state"],
  render: ["base", "wire", "sound", "state"],
  ui: ["base", "wire", "sound", "state", "actions", "render"],
};

const layerRules = Object.entries(LAYERS).map(([layer, allowed]) => {
  const later = Object.keys(LAYERS).filter((other) => other !== layer && !allowed.includes(other));
  const group = ["../main.js", ...later.map((other) => `../${other}/*`)];
  return {
    files: [`web/${layer}/*.js`],
    rules: { "no-restricted-imports": ["error", { patterns: [{ group }] }] },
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
  ...layerRules,
];
