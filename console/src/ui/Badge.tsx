import type { ComponentChildren } from "preact";

export type Tone = "neutral" | "info" | "good" | "warn" | "bad";

type Props = { tone?: Tone; children: ComponentChildren };

export function Badge({ tone = "neutral", children }: Props) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

/** A coloured lamp, and what it means. */
export function Lamp({ tone = "neutral", children }: Props) {
  return <span class={`lamp ${tone}`}>{children}</span>;
}

/** A tinted paragraph that stays, where a toast would pass. */
export function Notice({ tone = "info", children }: Props) {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : undefined}>
      {children}
    </div>
  );
}
