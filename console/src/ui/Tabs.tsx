import type { LucideIcon } from "lucide-preact";
import { href } from "../core/router";

export type Tab = { icon: LucideIcon; name: () => string };

/** `tabs` are by the segment of the address that follows `under`. */
type Props = { tabs: Map<string, Tab>; current: string; under?: string[] };

export function Tabs({ tabs, current, under = [] }: Props) {
  return (
    <nav class="tabs">
      {[...tabs].map(([key, tab]) => (
        <a key={key} href={href(...under, key)} aria-current={key === current}>
          <tab.icon size={18} aria-hidden />
          {tab.name()}
        </a>
      ))}
    </nav>
  );
}
