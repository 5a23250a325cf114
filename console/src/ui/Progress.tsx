import type { Tone } from "./Badge";

type Props = { label: string /** From 0 to 1. */; share: number; tone?: Tone };

export function Progress({ label, share, tone = "info" }: Props) {
  return <progress class={tone} aria-label={label} value={Math.min(Math.max(share, 0), 1)} />;
}
