import type { ComponentChildren } from "preact";

type Props = {
  title: string;
  /** Shown at the right of the title. */
  aside?: ComponentChildren;
  class?: string;
  children: ComponentChildren;
};

export function Card({ title, aside, class: extra = "", children }: Props) {
  return (
    <section class={`card ${extra}`} aria-label={title}>
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

/** Names and their values, in two columns. A blank value shows as a dash. */
export function Facts({ rows }: { rows: [name: string, value: ComponentChildren][] }) {
  return (
    <dl class="facts">
      {rows.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value === "" || value == null ? "–" : value}</dd>
        </div>
      ))}
    </dl>
  );
}
