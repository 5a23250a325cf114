import { FileUp } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import { Button } from "./Button";

type Props = {
  kind?: "plain" | "primary";
  disabled?: boolean;
  /** Only for a common type, since a tablet greys out the files of one that it does not know. */
  accept?: string;
  multiple?: boolean;
  onChoose: (first: File, ...more: File[]) => unknown;
  children: ComponentChildren;
};

export function FileButton({ accept, multiple, onChoose, ...button }: Props) {
  const picker = useRef<HTMLInputElement>(null);

  function choose({ currentTarget: input }: { currentTarget: HTMLInputElement }) {
    const [first, ...more] = input.files ?? [];
    input.value = ""; // so that a corrected file can be chosen again
    if (first) onChoose(first, ...more);
  }

  return (
    <>
      <Button {...button} icon={FileUp} onClick={() => picker.current?.click()} />
      <input ref={picker} type="file" hidden {...{ accept, multiple }} onChange={choose} />
    </>
  );
}
