const NEWLINE = 10;

/** The new pictures in one answer of the preview socket, by slot; null where a camera is silent. */
export function unpack(answer: ArrayBuffer): Map<string, Blob | null> {
  const bytes = new Uint8Array(answer);
  let at = bytes.indexOf(NEWLINE) + 1;
  const header = new TextDecoder().decode(bytes.subarray(0, at));
  const jpegs = new Map<string, Blob | null>();
  for (const [slot, size] of Object.entries<number | null>(JSON.parse(header))) {
    if (size === null) jpegs.set(slot, null);
    if (!size) continue;
    jpegs.set(slot, new Blob([bytes.subarray(at, at + size)], { type: "image/jpeg" }));
    at += size;
  }
  return jpegs;
}
