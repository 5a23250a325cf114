import { Clock, Power, RotateCw } from "lucide-preact";
import { api } from "../core/api";
import { locale, t } from "../core/language";
import { betweenTakes, revision } from "../core/live";
import { useResource } from "../core/resource";
import type { Schema } from "../core/schema";
import { Notice } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Card, Facts } from "../ui/Card";
import { Dialog } from "../ui/Dialog";
import { toast } from "../ui/toasts";
import { useDialog } from "../ui/useDialog";

const TOLERANCE_S = 120;

async function load() {
  const machine = await api.get<Schema<"MachineState">>("/machine");
  return { ...machine, isOff: Math.abs(machine.time_s - Date.now() / 1000) > TOLERANCE_S };
}

/** Nothing on a workstation, whose date and power are not the console's business. */
export function Machine() {
  const { value: machine, reload } = useResource(load, [revision.value], () => 10_000);
  const { shown, open, close } = useDialog();
  if (!machine?.managed) return null;
  const disabled = !betweenTakes.value;

  async function setDate() {
    const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
    await api.put("/machine/date", { time_s: Date.now() / 1000, zone });
    reload();
  }

  function confirm(action: Schema<"Power">["action"], label: string, afterwards: string) {
    const run = () => api.post("/machine/power", { action }).then(() => toast(afterwards, "info"));
    open(
      <Dialog title={label} action={{ label, run, danger: true }} onClose={close}>
        <p>{t("Exports and uploads that are under way begin again at the next start.")}</p>
      </Dialog>,
    );
  }

  const date = new Date(machine.time_s * 1000);
  return (
    <Card title={t("Date and power")}>
      <Facts
        rows={[
          [t("Date"), date.toLocaleString(locale(), { dateStyle: "medium", timeStyle: "short" })],
          [t("Time zone"), machine.zone],
        ]}
      />
      {machine.isOff && (
        <Notice tone="warn">
          {t("The backpack's clock differs from this device's. Takes carry the backpack's date.")}
        </Notice>
      )}
      <div class="row">
        <Button icon={Clock} disabled={disabled} onClick={setDate}>
          {t("Take the date from this device")}
        </Button>
        <Button
          icon={RotateCw}
          disabled={disabled}
          onClick={() => confirm("reboot", t("Reboot"), t("The backpack is rebooting."))}
        >
          {t("Reboot")}
        </Button>
        <Button
          icon={Power}
          disabled={disabled}
          onClick={() => confirm("off", t("Switch off"), t("The backpack is switching off."))}
        >
          {t("Switch off")}
        </Button>
      </div>
      {shown}
    </Card>
  );
}
