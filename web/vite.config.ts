import vue from "@vitejs/plugin-vue";
import { defineConfig } from "vite";
import { compression } from "vite-plugin-compression2";

export default defineConfig({
  // Relative addresses work under any proxy's sub-path.
  base: "./",
  plugins: [
    vue({ features: { optionsAPI: false } }),
    compression({ include: /\.(js|css)$/, algorithms: ["gzip", "brotliCompress"] }),
  ],
  resolve: { alias: { "@": `${import.meta.dirname}/src` } },
  css: {
    postcss: {
      plugins: [
        {
          // KaTeX also lists each font as WOFF and TTF, which would triple their size in the wheel.
          postcssPlugin: "woff2-only",
          Once: (root) =>
            root.walkDecls("src", (declaration) => {
              declaration.value = declaration.value.replace(/(format\("woff2"\)),.*/s, "$1");
            }),
        },
      ],
    },
  },
  build: {
    outDir: "../services/gateway/pkb_gateway/pages",
    emptyOutDir: true,
    assetsInlineLimit: 0,
    cssCodeSplit: false,
    license: { fileName: "LICENSES.md" },
    rolldownOptions: {
      input: ["app.html", "admin.html"],
      // What the first screen needs comes in one file: many small ones cost a round trip each.
      output: {
        codeSplitting: { groups: [{ name: "shared", tags: ["$initial"], minShareCount: 2 }] },
      },
    },
  },
  server: { proxy: { "^/(api|client)": "http://127.0.0.1:8000" } },
});
