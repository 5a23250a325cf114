import type { ComponentChildren } from "preact";

type Props = { headings: string[]; class?: string; children: ComponentChildren };

/** Its children are its rows. Where it is too wide, it scrolls sideways. */
export function Table({ headings, class: name, children }: Props) {
  return (
    <div class="scroll-x">
      <table class={name}>
        <thead>
          <tr>
            {headings.map((heading) => (
              <th key={heading}>{heading}</th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}
