import type { Explanation } from "./explain";

export function Explained({ text, detail }: Explanation) {
  return (
    <span class="explained">
      {text}
      {detail && <small lang="en">{detail}</small>}
    </span>
  );
}
