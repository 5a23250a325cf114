import { useState } from "preact/hooks";
import { BLANK_PROJECT, CaptureFields } from "../catalog/CaptureFields";
import { api } from "../core/api";
import { t } from "../core/language";
import { Dialog } from "../ui/Dialog";
import { NumberField, Switch, TextField } from "../ui/fields";
import { useForm } from "../ui/form";
import type { Backpack, Campaign } from "./overview";

type Props = {
  /** Of one that exists, only the target and the backpacks can change. */
  campaign?: Campaign;
  backpacks: Backpack[];
  onSaved: () => void;
  onClose: () => void;
};

export function CampaignDialog({ campaign, backpacks, onSaved, onClose }: Props) {
  const [project, setProject] = useState(BLANK_PROJECT);
  const [form, bind] = useForm({
    task: "",
    instruction: "",
    target: campaign?.target_episodes ?? null,
  });
  const { task, instruction, target } = form;
  const [devices, setDevices] = useState(campaign?.devices ?? []);

  async function run() {
    const share = { target_episodes: target, devices };
    if (campaign) await api.patch(`/campaigns/${campaign.id}`, share);
    else await api.post("/campaigns", { project, task, instruction, ...share });
    onSaved();
  }

  const title = campaign ? `${campaign.project.name} / ${campaign.task}` : t("New campaign");
  const action = { label: campaign ? t("Save") : t("Create"), run, disabled: !target };
  return (
    <Dialog wide title={title} action={action} onClose={onClose}>
      {!campaign && (
        <>
          <div class="columns">
            <CaptureFields handheldOnly form={project} onChange={setProject} />
            <TextField
              {...bind("task", t("Task name"))}
              hint={t("Lowercase letters, digits and hyphens")}
              required
            />
          </div>
          <TextField {...bind("instruction", t("Instruction"))} required rows={2} />
        </>
      )}
      <NumberField {...bind("target", t("Shared target (episodes)"))} min={1} />
      <DevicePicker backpacks={backpacks} chosen={devices} onChange={setDevices} />
    </Dialog>
  );
}

type PickerProps = { backpacks: Backpack[]; chosen: string[]; onChange: (ids: string[]) => void };

function DevicePicker({ backpacks, chosen, onChange }: PickerProps) {
  if (!backpacks.length)
    return (
      <small>
        {t("None has reported yet. Add an [mqtt] section to each backpack's configuration.")}
      </small>
    );
  const toggle = (ids: string[]) => ({
    value: ids.every((id) => chosen.includes(id)),
    onChange: (on: boolean) =>
      onChange([...chosen.filter((id) => !ids.includes(id)), ...(on ? ids : [])]),
  });
  return (
    <div class="devices">
      <Switch label={t("All backpacks")} {...toggle(backpacks.map(({ id }) => id))} />
      {backpacks.map(({ id, accepts_assignments: accepts }) => (
        <Switch
          key={id}
          label={id}
          hint={accepts ? "" : t("accept_assignments is off")}
          {...toggle([id])}
        />
      ))}
    </div>
  );
}
