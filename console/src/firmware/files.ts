/** The maker's files, as the daemon is sent them. It alone judges what they hold. */

import { t } from "../core/language";

const MAX_IMAGE_BYTES = 466_944;
const MAX_MANIFEST_BYTES = 65_536;

export async function readImage(file: File): Promise<string> {
  // One byte too many is enough for the daemon to refuse it.
  const bytes = new Uint8Array(await file.slice(0, MAX_IMAGE_BYTES + 1).arrayBuffer());
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

export async function readManifest(file: File): Promise<string> {
  if (file.size <= MAX_MANIFEST_BYTES) return file.text();
  throw new Error(t("The manifest cannot be read. Choose the maker's manifest.json."));
}
