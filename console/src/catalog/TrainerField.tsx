import { t } from "../core/language";
import { SelectField } from "../ui/fields";
import { type Offer, type Trainer, trainerWords } from "./trainers";

type Props = {
  /** Until they have arrived, only the present choice is listed. */
  offers?: Offer[];
  value: Trainer | null;
  onChange: (trainer: Trainer | null) => void;
};

/** Chooses the trainer for which a project's takes are prepared. */
export function TrainerField({ offers, value, onChange }: Props) {
  const trainers = (offers ?? [{ trainer: value }]).flatMap(({ trainer }) => trainer ?? []);
  return (
    <SelectField<Trainer | "">
      label={t("Trainer")}
      hint={t("Takes are prepared for it between takes, so that its export is quick.")}
      options={[
        ["", t("None: the full dataset")],
        ...trainers.map((trainer) => [trainer, trainerWords()[trainer].name] as const),
      ]}
      value={value ?? ""}
      onChange={(trainer) => onChange(trainer || null)}
    />
  );
}
