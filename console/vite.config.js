import { readdirSync } from "node:fs";
import { po } from "gettext-parser";

const daemon = process.env.UMI_URL ?? "http://127.0.0.1:8080";

/** Makes a PO file the module that `src/core/catalogue.ts` describes. */
function catalogueModule(source) {
  const { headers, translations } = po.parse(source);
  const messages = {};
  for (const entry of Object.values(translations).flatMap(Object.values)) {
    if (!entry.msgid || entry.comments?.flag?.includes("fuzzy")) continue;
    const context = entry.msgctxt ?? "";
    messages[context] ??= {};
    messages[context][entry.msgid] = entry.msgstr;
  }
  // The rule is an expression of `n` in C, which JavaScript reads alike.
  const rule = headers["Plural-Forms"]?.match(/plural\s*=([\s\dn%!=<>&|?:()]+)/)?.[1] ?? "n != 1";
  return `export const messages = ${JSON.stringify(messages)};
    export const pluralForm = (n) => Number(${rule});`;
}

export default {
  plugins: [
    {
      name: "gettext",
      transform: (source, id) => (id.endsWith(".po") ? catalogueModule(source) : null),
    },
  ],
  build: {
    outDir: "../umi_daemon/web/static",
    emptyOutDir: true,
    chunkSizeWarningLimit: 700, // three.js, which is loaded only where a 3D view shows
    reportCompressedSize: false,
    rollupOptions: { input: readdirSync(".").filter((name) => name.endsWith(".html")) },
  },
  server: {
    proxy: {
      "/api": { target: daemon, ws: true, changeOrigin: true, headers: { origin: daemon } },
    },
  },
};
