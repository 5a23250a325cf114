import { useState } from "preact/hooks";
import { useBuiltInArms } from "../arm/arms";
import { api } from "../core/api";
import { t } from "../core/language";
import { settingNames } from "../core/names";
import type { Schema } from "../core/schema";
import { Dialog } from "../ui/Dialog";
import { SelectField } from "../ui/fields";
import { BridgeCommand } from "./BridgeCommand";
import { BLANK_PROJECT, CaptureFields, type ProjectForm } from "./CaptureFields";
import { DestinationSelect, useDestinationNames } from "./DestinationField";
import { RobotFields } from "./RobotFields";
import { robotForm, robotSchema } from "./robotForm";
import { TrainerField } from "./TrainerField";
import { type Trainer, useOffers } from "./trainers";

type Props = {
  /** Another project's, to start from. */
  like?: Schema<"Declaration">;
  onCreated: (project: Schema<"Project">) => unknown;
  onClose: () => void;
};

export function NewProjectDialog({ like, onCreated, onClose }: Props) {
  const [form, setForm] = useState<ProjectForm>({ ...BLANK_PROJECT, ...like?.project, name: "" });
  const [destination, setDestination] = useState(like?.project.destination ?? null);
  const [robot, setRobot] = useState(() => robotForm(like, "copy"));
  const known = useDestinationNames();
  const isRobot = form.capture_mode === "robot";
  const [wanted, setWanted] = useState<Trainer | null>(like?.project.trainer ?? null);
  const offers = useOffers(isRobot).value;
  const trainer = offers?.some((offer) => offer.trainer === wanted) ? wanted : null;
  const arms = useBuiltInArms();
  const [arm, setArm] = useState(like?.project.target_arm ?? "");

  async function create() {
    const rest = { destination, trainer, robot: isRobot ? robotSchema(robot) : null };
    const target_arm = (!isRobot && arm) || null;
    onCreated(await api.post("/projects", { ...form, ...rest, target_arm }));
  }

  return (
    <Dialog
      wide
      title={t("New project")}
      action={{ label: t("Create"), run: create }}
      onClose={onClose}
    >
      <div class="columns">
        <CaptureFields form={form} onChange={setForm} />
        <TrainerField offers={offers} value={trainer} onChange={setWanted} />
        {!isRobot && (
          <SelectField
            label={t("Target arm")}
            hint={t(
              "Each take is checked against it. For any other arm, give its URDF on the project's page.",
            )}
            options={[["", t.inContext("no arm", "None")], ...arms]}
            value={arm}
            onChange={setArm}
          />
        )}
        <DestinationSelect
          label={settingNames().destination}
          blank={t("Choose at each upload")}
          known={known}
          value={destination}
          onChange={setDestination}
        />
      </div>
      {isRobot && (
        <details class="by-bridge">
          <summary>
            {t("No need to type the rest: umi bridge … --create can fill it all in")}
          </summary>
          <BridgeCommand create />
        </details>
      )}
      {isRobot && <RobotFields form={robot} onChange={setRobot} />}
      <small>{t("Capture settings can be corrected until the project has a take.")}</small>
    </Dialog>
  );
}
