import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { type Problem, problemOf } from "../core/api";
import { t } from "../core/language";
import { betweenTakes } from "../core/live";
import { Notice } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Failure } from "../ui/Explained";

export type WizardProps = { title: string; onClose: () => void };

/** A step that answers with words has finished the wizard, and they are its result. */
export type Step = { label: string; run: () => unknown; disabled?: boolean };

type Props = WizardProps & {
  instruction: string;
  /** The last is the one to take next. */
  steps: Step[];
  /** How long the operator has to keep it up, once a step has begun. */
  seconds?: number;
  picture?: ComponentChildren;
  children?: ComponentChildren;
};

/** What to do, what the rig sees, and why a step was refused. */
export function Wizard({ title, onClose, instruction, steps, seconds, picture, children }: Props) {
  const [busy, setBusy] = useState(false);
  const [refusal, setRefusal] = useState<Problem>();
  const [result, setResult] = useState("");

  async function take(step: Step) {
    setBusy(true);
    setRefusal(undefined);
    try {
      const answer = await step.run();
      if (typeof answer === "string") setResult(answer);
    } catch (error) {
      setRefusal(problemOf(error));
    }
    setBusy(false);
  }

  if (result) {
    return (
      <Dialog title={title} onClose={onClose}>
        <Notice tone="good">{result}</Notice>
      </Dialog>
    );
  }
  return (
    <Dialog title={title} onClose={onClose} wide={Boolean(picture)}>
      <div class="wizard">
        {picture}
        <div class="stack">
          <p>{instruction}</p>
          {children}
          {busy && seconds && <i class="countdown" style={{ animationDuration: `${seconds}s` }} />}
          <Failure problem={refusal} />
          <div class="row">
            {steps.map((step) => (
              <Button
                key={step.label}
                kind={step === steps.at(-1) ? "primary" : "plain"}
                disabled={busy || step.disabled || !betweenTakes.value}
                onClick={() => take(step)}
              >
                {step.label}
              </Button>
            ))}
          </div>
          {!betweenTakes.value && <small>{t("Calibration is not possible during a take.")}</small>}
        </div>
      </div>
    </Dialog>
  );
}
