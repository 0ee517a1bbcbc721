import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

export default [
  ...typescript.configs.strict.map((config) => ({ ...config, files: ["**/*.ts"] })),
  { ...js.configs.recommended, files: ["**/*.{js,mjs}"] },
  { files: ["page/*.js"], languageOptions: { sourceType: "script", globals: globals.browser } },
];
