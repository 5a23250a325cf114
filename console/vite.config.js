import { readdirSync } from "node:fs";

const daemon = process.env.UMI_URL ?? "http://127.0.0.1:8080";

export default {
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
