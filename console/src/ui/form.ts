import { useState } from "preact/hooks";

/** Gives a field its label, and ties it to one key of a form's values. */
export type Bind<Form> = <Key extends keyof Form>(
  key: Key,
  label: string,
) => { label: string; value: Form[Key]; onChange: (value: Form[Key]) => void };

export function binder<Form>(form: Form, onChange: (form: Form) => void): Bind<Form> {
  return (key, label) => ({
    label,
    value: form[key],
    onChange: (value) => onChange({ ...form, [key]: value }),
  });
}

export function useForm<Form>(initial: Form): [Form, Bind<Form>] {
  const [form, setForm] = useState(initial);
  return [form, binder(form, setForm)];
}

/** The items of a typed list, between spaces, commas or semicolons, full-width ones too. */
export const itemsIn = (typed: string) => typed.split(/[\s,;\uff0c\uff1b\u3001]+/).filter(Boolean);
