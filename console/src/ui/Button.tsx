import type { LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { toastError } from "./toasts";

type Props = {
  kind?: "plain" | "primary" | "danger" | "quiet";
  icon?: LucideIcon;
  /** Names a button that shows only its icon. */
  label?: string;
  disabled?: boolean;
  /** While its promise is pending the button takes no second press. A failure becomes a toast. */
  onClick?: () => unknown;
  submit?: boolean;
  children?: ComponentChildren;
};

export function Button({ kind = "plain", icon: Icon, label, onClick, ...props }: Props) {
  const [busy, setBusy] = useState(false);

  async function press() {
    if (busy) return;
    setBusy(true);
    try {
      await onClick?.();
    } catch (error) {
      toastError(error);
    }
    setBusy(false);
  }

  return (
    <button
      type={props.submit ? "submit" : "button"}
      class={`button ${kind}`}
      title={label}
      aria-label={label}
      aria-busy={busy}
      disabled={props.disabled}
      onClick={press}
    >
      {Icon && <Icon size={18} aria-hidden />}
      {props.children}
    </button>
  );
}
