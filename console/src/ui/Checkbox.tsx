import type { ComponentChildren } from "preact";

type Props = {
  /** Names a box that has no text beside it. */
  label?: string;
  value: boolean;
  onChange: (value: boolean) => void;
  disabled?: boolean;
  children?: ComponentChildren;
};

export function Checkbox({ label, value, onChange, disabled, children }: Props) {
  return (
    <label class="tick">
      <input
        type="checkbox"
        aria-label={label}
        checked={value}
        disabled={disabled}
        onChange={(event) => onChange(event.currentTarget.checked)}
      />
      {children}
    </label>
  );
}

/** The list with `item` in it, or without. */
export function including<T>(items: T[], item: T, included: boolean): T[] {
  const others = items.filter((other) => other !== item);
  return included ? [...others, item] : others;
}
