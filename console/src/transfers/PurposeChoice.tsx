import { useId } from "preact/hooks";
import { type Trainer, trainerWords } from "../catalog/trainers";
import { t } from "../core/language";
import { Loaded } from "../ui/Loaded";
import type { Dataset } from "./dataset";

function wordsFor(trainer: Trainer | null) {
  if (trainer) return trainerWords()[trainer];
  return { name: t("Full dataset"), gives: t("Everything, in the vendor's layout.") };
}

/** The first question of an export or an upload. The full dataset comes after the trainers. */
export function PurposeChoice({ dataset, disabled }: { dataset: Dataset; disabled?: boolean }) {
  const group = useId();
  const { offers, options, chooseTrainer } = dataset;
  return (
    <fieldset class="field purpose" disabled={disabled}>
      <legend>{t("What is the dataset for?")}</legend>
      <Loaded resource={offers}>
        {(offered) => (
          <div>
            {[...offered.flatMap(({ trainer }) => trainer ?? []), null].map((trainer) => (
              <label key={trainer}>
                <input
                  type="radio"
                  name={group}
                  aria-label={wordsFor(trainer).name}
                  aria-describedby={`${group}-${trainer}`}
                  checked={trainer === options.trainer}
                  onChange={() => chooseTrainer(trainer)}
                />
                <span>
                  <b>{wordsFor(trainer).name}</b>
                  <small id={`${group}-${trainer}`}>{wordsFor(trainer).gives}</small>
                </span>
              </label>
            ))}
          </div>
        )}
      </Loaded>
    </fieldset>
  );
}
