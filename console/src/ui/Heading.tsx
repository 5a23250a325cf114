import { ChevronRight } from "lucide-preact";
import type { ComponentChildren } from "preact";

type Props = {
  /** The pages above this one, from the top. */
  trail: [name: string, href: string][];
  title: string;
  /** What can be done here. */
  children?: ComponentChildren;
};

export function Heading({ trail, title, children }: Props) {
  return (
    <header class="heading">
      <div>
        {trail.map(([name, href]) => (
          <a key={href} href={href}>
            <span class="clipped">{name}</span>
            <ChevronRight size={16} aria-hidden />
          </a>
        ))}
        <h1>{title}</h1>
      </div>
      <div class="row">{children}</div>
    </header>
  );
}
