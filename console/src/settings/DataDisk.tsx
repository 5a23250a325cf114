import { Eraser, HardDrive, Unplug } from "lucide-preact";
import { useState } from "preact/hooks";
import { api } from "../core/api";
import { bytes } from "../core/format";
import { t, translationOf } from "../core/language";
import { betweenTakes } from "../core/live";
import type { Schema } from "../core/schema";
import { Badge, Notice } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { Dialog } from "../ui/Dialog";
import { TextField } from "../ui/fields";
import { Loaded } from "../ui/Loaded";
import { toast } from "../ui/toasts";
import { useDialog } from "../ui/useDialog";
import { RestartNotice } from "./RestartNotice";
import { expectRestart, type RestartState, useAcrossRestarts } from "./restart";
import { Fixed, fixedWords } from "./SettingsCard";

const SYSTEM = "system";
const ERASE = "erase";

type State = Schema<"DisksState">;
type Disk = Schema<"ShownDisk">;

const nameOf = (disk: Disk) => translationOf(disk, "name") ?? disk.name;

/** Until the restart, a disk that was just chosen is not in use yet, which is no fault. */
const lastingProblem = (state: State) => !state.restart.pending && state.problem;

function factsOf({ size_bytes, free_bytes, takes, formats, use }: Disk): string {
  return [
    bytes(size_bytes),
    free_bytes != null && t("{size} free", { size: bytes(free_bytes) }),
    takes != null && t("Takes: {count}", { count: takes }),
    formats.join(", ") || (use === "needs_format" && t("Blank")),
  ]
    .filter(Boolean)
    .join(" · ");
}

/** The System section, and a step of the wizard. */
export function DataDisk() {
  const disks = useAcrossRestarts<State>("/disks", 4000);
  const { shown, open, close } = useDialog();

  async function choose({ id }: Disk) {
    const state =
      id === SYSTEM ? await api.get<State>("/disks") : await api.post<State>(`/disks/${id}/open`);
    const disk = state.items.find((each) => each.id === id);
    disks.reload();
    if (disk) open(<ChooseDialog {...{ disk, state }} onClose={close} />);
  }

  async function eject({ id }: Disk) {
    await api.post(`/disks/${id}/eject`);
    disks.reload();
    toast(t("You can unplug the disk."));
  }

  function actions(disk: Disk, state: State) {
    if (state.fixed_by) return <Fixed />;
    const disabled = !betweenTakes.value || state.restart.pending;
    const format = () => open(<FormatDialog disk={disk} onDone={disks.reload} onClose={close} />);
    return (
      <div class="row">
        {disk.id !== SYSTEM && !disk.chosen && disk.free_bytes != null && (
          <Button icon={Unplug} disabled={disabled} onClick={() => eject(disk)}>
            {t("Eject")}
          </Button>
        )}
        {disk.use === "ready" && (!disk.chosen || lastingProblem(state)) && (
          <Button kind="primary" icon={HardDrive} disabled={disabled} onClick={() => choose(disk)}>
            {disk.chosen ? t("Try again") : t("Record on this disk")}
          </Button>
        )}
        {disk.use === "needs_format" && (
          <Button icon={Eraser} disabled={disabled} onClick={format}>
            {t("Erase and format")}
          </Button>
        )}
      </div>
    );
  }

  return (
    <Loaded resource={disks}>
      {(state) => (
        <>
          <RestartNotice restart={state.restart} />
          {lastingProblem(state) && (
            <Notice tone="bad">{translationOf(state, "problem") ?? state.problem}</Notice>
          )}
          {state.items.map((disk) => (
            <Card
              key={disk.id}
              title={nameOf(disk)}
              aside={disk.chosen && <Badge tone="good">{t("Data disk")}</Badge>}
            >
              <div class="row spread">
                <span>{factsOf(disk)}</span>
                {actions(disk, state)}
              </div>
              {disk.problem && <small>{translationOf(disk, "problem") ?? disk.problem}</small>}
              {disk.use === "needs_format" && (
                <small>{t("The backpack can record on it only once it is formatted.")}</small>
              )}
              {!disk.chosen && !!disk.takes && (
                <small>{t("Its takes are listed only while it is the data disk.")}</small>
              )}
            </Card>
          ))}
          <p class="muted">
            {state.fixed_by
              ? fixedWords(state.fixed_by)
              : t("A disk that you plug in appears here within a few seconds.")}
          </p>
          {shown}
        </>
      )}
    </Loaded>
  );
}

type DialogProps = { disk: Disk; onClose: () => void };

function ChooseDialog({ disk, state, onClose }: DialogProps & { state: State }) {
  const run = async () =>
    expectRestart(await api.put<RestartState>("/data-disk", { id: disk.id, leave_takes: true }));
  const present = state.items.find((each) => each.chosen);
  return (
    <Dialog
      title={`${t("Record on this disk")} · ${nameOf(disk)}`}
      action={{ label: t("Record on this disk"), run }}
      onClose={onClose}
    >
      <p>{factsOf(disk)}</p>
      {!disk.chosen && (
        <Notice tone={present?.takes === 0 ? "info" : "warn"}>
          {t(
            "Projects, tasks and takes stay on the disk that they were made on. Those of the present data disk are not listed, exported or uploaded until you choose it again.",
          )}
          {!!present?.takes && (
            <b>
              {t("Takes that stay on {name}: {count}", {
                name: nameOf(present),
                count: present.takes,
              })}
            </b>
          )}
        </Notice>
      )}
      <p class="muted">{t("Settings, calibration and paired devices stay with the backpack.")}</p>
    </Dialog>
  );
}

function FormatDialog({ disk, onDone, onClose }: DialogProps & { onDone: () => void }) {
  const [confirm, setConfirm] = useState("");
  const [working, setWorking] = useState(false);

  async function run() {
    setWorking(true);
    await api.post(`/disks/${disk.id}/format`, { confirm }).finally(() => setWorking(false));
    onDone();
    toast(t("The disk is formatted. Choose it to record on it."));
  }

  const disabled = confirm.trim().toLowerCase() !== ERASE;
  return (
    <Dialog
      title={`${t("Erase and format")} · ${nameOf(disk)}`}
      action={{ label: t("Erase and format"), run, danger: true, disabled }}
      onClose={onClose}
    >
      <p>{factsOf(disk)}</p>
      <Notice tone="bad">
        {t(
          "Everything on this disk is lost for good. Afterwards only Linux can read it. A disk that holds recordings is refused.",
        )}
      </Notice>
      <TextField
        label={t("Type “{word}” to confirm", { word: ERASE })}
        value={confirm}
        onChange={setConfirm}
      />
      {working && <Notice>{t("Formatting. Leave the disk plugged in.")}</Notice>}
    </Dialog>
  );
}
