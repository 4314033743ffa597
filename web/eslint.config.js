import vue from "eslint-plugin-vue";
import typescript from "typescript-eslint";

export default [
  { ignores: ["src/api/schema.d.ts"] },
  ...typescript.configs.strict,
  ...vue.configs["flat/essential"],
  {
    files: ["**/*.vue"],
    languageOptions: { parserOptions: { parser: typescript.parser } },
    rules: {
      "vue/no-v-html": "error",
      "vue/no-undef-components": ["error", { ignorePatterns: ["Router(Link|View)"] }],
    },
  },
];
