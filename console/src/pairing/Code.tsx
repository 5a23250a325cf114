import { api } from "../core/api";
import { language, t } from "../core/language";
import { useResource } from "../core/resource";
import type { Schema } from "../core/schema";
import { Notice } from "../ui/Badge";
import { Failure } from "../ui/Explained";
import { Field } from "../ui/fields";
import "./pairing.css";

export const MAX_NAME = 60;

const CALL_EVERY_MS = 3000;

const obstacles = (): Record<Schema<"Obstacle">, string> => ({
  no_gripper: t("The right gripper is not connected. Plug it into the backpack."),
  take: t("A take is being recorded. Wait until it is saved."),
  no_sound: t("The backpack could not play sound. Plug in a speaker or headphones, and try again."),
});

/** For as long as this shows, a right double click speaks a code in the language that shows. */
export function AskForCode() {
  const rig = useResource(
    () => api.post<Schema<"RigReadiness">>("/pair/waiting", { language: language.value }),
    [language.value],
    () => CALL_EVERY_MS,
  );
  const obstacle = rig.value?.obstacle;
  return (
    <>
      <p>
        {t(
          "Double-click the button of the right gripper. The backpack speaks a code of eight digits, twice. Type it here within three minutes.",
        )}
      </p>
      <Failure problem={rig.error} />
      {obstacle && !rig.error && <Notice tone="warn">{obstacles()[obstacle]}</Notice>}
    </>
  );
}

export function CodeField({
  value,
  onChange,
}: {
  value: string;
  onChange: (code: string) => void;
}) {
  return (
    <Field label={t("Pairing code")}>
      {(control) => (
        <input
          {...control}
          class="pairing-code"
          type="text"
          inputMode="numeric"
          autocomplete="one-time-code"
          maxLength={20}
          required
          value={value}
          onInput={(event) => onChange(event.currentTarget.value)}
        />
      )}
    </Field>
  );
}
