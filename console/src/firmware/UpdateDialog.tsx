/** Choosing an image. The daemon checks it as soon as it is chosen, and again before sending. */

import { useEffect, useState } from "preact/hooks";
import { api, problemOf } from "../core/api";
import { t } from "../core/language";
import { betweenTakes } from "../core/live";
import { gripperNames } from "../core/names";
import { useResource } from "../core/resource";
import type { Schema } from "../core/schema";
import type { Side } from "../scene/frame";
import { Notice } from "../ui/Badge";
import { Dialog } from "../ui/Dialog";
import { Failure } from "../ui/Explained";
import { FileButton } from "../ui/FileButton";
import { Switch, TextField } from "../ui/fields";
import { readImage, readManifest } from "./files";

type Props = { side: Side; gripper: Schema<"GripperStatus">; onClose: () => void };

const WHOLE_CHECKSUM = /^\s*(0x)?([\da-f]{8}|[\da-f]{64})\s*$/i;

export function UpdateDialog({ side, gripper, onClose }: Props) {
  const [image, setImage] = useState<File>();
  const [manifest, setManifest] = useState<File>();
  const [typed, setTyped] = useState("");
  const [needsProof, setNeedsProof] = useState(false);
  const [hasNoMotor, setHasNoMotor] = useState<boolean>(); // asked only if the daemon cannot tell
  const checksum = WHOLE_CHECKSUM.test(typed) ? typed : "";
  const inputs = [image, manifest, checksum];

  const check = useResource(async () => {
    if (!image) return undefined;
    const body = {
      image_base64: await readImage(image),
      manifest: manifest && (await readManifest(manifest)),
      checksum,
    };
    return {
      inputs,
      body,
      ...(await api.post<Schema<"CheckedFirmware">>("/firmware/check", body)),
    };
  }, inputs);
  // An earlier answer stays until the next comes, and must not pass for that of another file.
  const checked = check.value?.inputs.every((each, n) => each === inputs[n]) && check.value;

  useEffect(() => {
    if (check.error?.code === "unknown_image") setNeedsProof(true);
  }, [check.error]);
  // From here on the gripper's card shows the progress and the outcome.
  useEffect(() => {
    if (gripper.update?.stage === "sending") onClose();
  }, [gripper.update?.stage]);

  async function run() {
    if (!checked) return;
    await api
      .post(`/grippers/${side}/firmware`, { ...checked.body, has_no_motor: hasNoMotor })
      .catch((error) => {
        if (problemOf(error).code === "unknown_role") setHasNoMotor(false);
        throw error;
      });
  }

  return (
    <Dialog
      title={`${t("Update the firmware")} · ${gripperNames()[side]}`}
      onClose={onClose}
      action={{
        label: t("Send to the gripper"),
        run,
        disabled: !checked || hasNoMotor === false || !betweenTakes.value,
      }}
    >
      <p>
        {t(
          "Choose the maker's tc-gu-01-master file. After the update you must unplug the gripper once, and calibrate its jaws.",
        )}
      </p>
      <FileChoice label={t("Choose the firmware file")} file={image} onChange={setImage} />
      {!checked && <Failure problem={check.error} />}
      {needsProof && (
        <>
          <FileChoice label={t("Choose manifest.json")} file={manifest} onChange={setManifest} />
          <TextField
            label={t("Or the maker's checksum")}
            hint={t(
              "A checksum is a CRC-32 such as 0x28742359, or a SHA-256 of 64 digits and letters.",
            )}
            value={typed}
            onChange={(value) => {
              setTyped(value);
              setManifest(undefined);
            }}
          />
        </>
      )}
      {checked && (
        <Notice tone="good">
          {t("This is whole firmware for a hand-held gripper.")}
          <b>{`${gripper.firmware} → ${checked.version ?? image?.name}`}</b>
        </Notice>
      )}
      {hasNoMotor !== undefined && (
        <Switch
          label={t("This gripper has no motor")}
          value={hasNoMotor}
          onChange={setHasNoMotor}
        />
      )}
    </Dialog>
  );
}

type ChoiceProps = { label: string; file?: File; onChange: (file: File) => void };

function FileChoice({ label, file, onChange }: ChoiceProps) {
  return (
    <div class="row">
      <FileButton onChoose={onChange}>{label}</FileButton>
      {file && <b>{file.name}</b>}
    </div>
  );
}
