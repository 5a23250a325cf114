import { said } from "../core/language";
import type { Schema } from "../core/schema";
import { PlacementMap } from "./PlacementMap";

type Props = { placement: Schema<"Placement">; words: { message: string }[] };

/** A placement to bolt the arms by. One that was given, and made for no take, has no landmarks. */
export function PlacementWords({ placement, words }: Props) {
  if (!placement.takes) return null;
  return (
    <div class="placement">
      <PlacementMap placement={placement} />
      <div>
        {words.map((paragraph) => (
          <p key={paragraph.message}>{said(paragraph)}</p>
        ))}
      </div>
    </div>
  );
}
