import js from "@eslint/js";
import hooks from "eslint-plugin-react-hooks";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig({
  files: ["src/**/*.{ts,tsx}", "lab/src/*.ts"],
  extends: [js.configs.recommended, typescript.configs.recommendedTypeChecked],
  plugins: { "react-hooks": hooks },
  languageOptions: { parserOptions: { projectService: true } },
  rules: { "react-hooks/rules-of-hooks": "error", "react-hooks/exhaustive-deps": "error" },
});
