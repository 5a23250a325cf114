import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

/** The one dialog that a page has open: render `shown`, and give `close` to what you `open`. */
export function useDialog() {
  const [shown, open] = useState<ComponentChildren>(null);
  return { shown, open, close: () => open(null) };
}

export type Dialogs = ReturnType<typeof useDialog>;
