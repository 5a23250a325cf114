import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";

type Props<T> = {
  label: string;
  hint?: string;
  value: T;
  onChange: (value: T) => void;
  disabled?: boolean;
};
type Options<T> = { options: (readonly [value: T, label: string])[] };
type Control = { id: string; disabled?: boolean; "aria-describedby": string };
type FieldProps = Pick<Props<unknown>, "label" | "hint" | "disabled"> & {
  children: (control: Control) => ComponentChildren;
};

/** A label and a hint around any control. */
export function Field({ label, hint, disabled, children }: FieldProps) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children({ id, disabled, "aria-describedby": `${id}-hint` })}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

type TextProps = Props<string> & {
  required?: boolean;
  maxLength?: number;
  placeholder?: string;
  /** Makes it a text area of this height. */
  rows?: number;
  secret?: boolean;
  /** What to give instead. It shows under the field, and keeps its dialog from being sent. */
  advice?: string;
  onBlur?: () => void;
};

export function TextField({ value, onChange, rows, secret, advice, ...props }: TextProps) {
  const { required, maxLength, placeholder, onBlur } = props;
  const onInput = (event: { currentTarget: { value: string } }) =>
    onChange(event.currentTarget.value);
  const shared = { value, onInput, onBlur, required, maxLength, placeholder, autocomplete: "off" };
  const ref = (input: HTMLInputElement | null) => input?.setCustomValidity(advice ?? "");
  return (
    <Field {...props} hint={advice ?? props.hint}>
      {(control) => {
        if (rows) return <textarea {...control} {...shared} rows={rows} />;
        if (secret) return <input {...control} {...shared} type="password" />;
        return (
          <input
            {...control}
            {...shared}
            ref={ref}
            aria-invalid={!!advice}
            type="text"
            autocapitalize="off"
          />
        );
      }}
    </Field>
  );
}

type NumberProps = Props<number | null> & {
  min?: number;
  max?: number;
  step?: number | "any";
  required?: boolean;
};

/** Blank is null. What is typed stays as typed, so that "1." can become "1.5". */
export function NumberField({ value, onChange, min, max, step, required, ...props }: NumberProps) {
  return (
    <Field {...props}>
      {(control) => (
        <input
          {...control}
          {...{ min, max, step, required }}
          type="number"
          inputMode="decimal"
          defaultValue={value?.toString()}
          onInput={({ currentTarget: input }) => onChange(input.value ? input.valueAsNumber : null)}
        />
      )}
    </Field>
  );
}

export function SelectField<T extends string>(props: Props<T> & Options<T>) {
  function choose({ currentTarget: select }: { currentTarget: HTMLSelectElement }) {
    const chosen = select.value as T;
    select.value = props.value; // the choice shows only once its owner has accepted it
    props.onChange(chosen);
  }
  return (
    <Field {...props}>
      {(control) => (
        <select {...control} value={props.value} onChange={choose}>
          {props.options.map(([value, label]) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

/** One of a few options, all in sight. */
export function ChoiceField<T extends string>(props: Props<T> & Options<T>) {
  const name = useId();
  return (
    <fieldset class="field" disabled={props.disabled}>
      <legend>{props.label}</legend>
      <div class="choices">
        {props.options.map(([value, label]) => (
          <label key={value}>
            <input
              type="radio"
              name={name}
              checked={value === props.value}
              onChange={() => props.onChange(value)}
            />
            {label}
          </label>
        ))}
      </div>
      {props.hint && <small>{props.hint}</small>}
    </fieldset>
  );
}

export function Switch({ label, hint, value, onChange, disabled }: Props<boolean>) {
  return (
    <label class="switch">
      <span>
        {label}
        {hint && <small>{hint}</small>}
      </span>
      <input
        type="checkbox"
        checked={value}
        disabled={disabled}
        onChange={(event) => onChange(event.currentTarget.checked)}
      />
    </label>
  );
}

/** The options of a table of phrases whose keys are the values. */
export function optionsOf<T extends string>(labels: Record<T, string>): [T, string][] {
  return Object.entries(labels) as [T, string][];
}
