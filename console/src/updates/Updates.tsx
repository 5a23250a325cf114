import { Undo2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { api } from "../core/api";
import { bytes, percent } from "../core/format";
import { said, t } from "../core/language";
import { betweenTakes, connected } from "../core/live";
import { useResource } from "../core/resource";
import type { Schema } from "../core/schema";
import { Notice } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Card, Facts } from "../ui/Card";
import { Dialog } from "../ui/Dialog";
import { Failure } from "../ui/Explained";
import { FileButton } from "../ui/FileButton";
import { Loaded } from "../ui/Loaded";
import { Progress } from "../ui/Progress";
import { check, install, type Offer, upload, uploadProblem } from "./upload";

type Update = Schema<"UpdateStatus">;
type Stage = Schema<"UpdateProgress">["stage"];

const BUSY_PAUSE_MS = 1000;
const IDLE_PAUSE_MS = 3000;

/** In their order. */
const stages = (version: string): Record<Stage, string> => ({
  uploading: t("Uploading version {version}…", { version }),
  waiting: t("Version {version} waits until the backpack is free…", { version }),
  checking: t("Checking version {version}…", { version }),
  unpacking: t("Unpacking version {version}…", { version }),
  restarting: t("Restarting with version {version}…", { version }),
  trial: t("Version {version} is on trial. If it fails, it is rolled back.", { version }),
});

export function Updates() {
  const update = useResource(
    (overtaken) => api.get<Update>("/update", {}, overtaken),
    [!upload.value],
    (value) => (value?.progress ? BUSY_PAUSE_MS : IDLE_PAUSE_MS),
  );
  // The daemon is away for a while during each change, which is no failure.
  const resource = update.value?.progress ? { ...update, error: undefined } : update;
  return (
    <Loaded resource={resource}>
      {(value) => (
        <Card title={t("Software")} class="stack">
          <Facts
            rows={[
              [t("Running version"), value.version],
              [t("Previous version"), value.previous],
            ]}
          />
          {upload.value ? (
            <Uploading {...upload.value} />
          ) : value.progress ? (
            <Changing {...value.progress} />
          ) : (
            <Idle update={value} onChange={update.reload} />
          )}
        </Card>
      )}
    </Loaded>
  );
}

function Uploading({ version, share, cancel }: NonNullable<typeof upload.value>) {
  const label = stages(version).uploading;
  return (
    <>
      <div class="spread">
        <b>
          {label} {percent(share)}
        </b>
        <Button onClick={cancel}>{t("Cancel")}</Button>
      </div>
      <Progress label={label} share={share} />
    </>
  );
}

function Changing({ stage, version }: Schema<"UpdateProgress">) {
  const words = stages(version);
  const shown = connected.value || stage === "trial" ? stage : "restarting";
  const order = Object.keys(words);
  return (
    <>
      <b role="status">{words[shown]}</b>
      <Progress label={words[shown]} share={(order.indexOf(shown) + 1) / (order.length + 1)} />
      <p class="muted">{t("This takes a few minutes. Keep the backpack switched on.")}</p>
    </>
  );
}

function Idle({ update, onChange }: { update: Update; onChange: () => void }) {
  const { previous, result, unavailable, version } = update;
  const [offer, setOffer] = useState<Offer>();
  const [isSteppingBack, setSteppingBack] = useState(false);

  const choose = async (file: File) => setOffer(await check(file));

  async function stepBack() {
    uploadProblem.value = undefined;
    await api.post("/update/back");
    onChange();
  }

  return (
    <>
      <Failure problem={uploadProblem.value} />
      {result && !uploadProblem.value && (
        <Notice tone={result.ok ? "good" : "warn"}>{said(result)}</Notice>
      )}
      {unavailable && <Notice>{said(unavailable)}</Notice>}
      <div class="row">
        {!unavailable && (
          <FileButton kind="primary" disabled={!betweenTakes.value} onChoose={choose}>
            {t("Choose an update")}
          </FileButton>
        )}
        {previous && (
          <Button icon={Undo2} disabled={!betweenTakes.value} onClick={() => setSteppingBack(true)}>
            {t("Step back to {version}", { version: previous })}
          </Button>
        )}
      </div>
      {!unavailable && (
        <p class="muted">
          {t(
            "An update is a signed .umi file. You can also put it in the top folder of a USB disk, and plug that in.",
          )}
        </p>
      )}
      {offer && (
        <Dialog
          title={t("Install version {version}?", { version: offer.version })}
          onClose={() => setOffer(undefined)}
          action={{ label: t("Install"), run: () => void install(offer) }}
        >
          <p>
            {t(
              "After an upload of {size}, the backpack cannot record for a few minutes. If the new version fails, {version} returns by itself.",
              { size: bytes(offer.size_bytes), version },
            )}
          </p>
        </Dialog>
      )}
      {isSteppingBack && previous && (
        <Dialog
          title={t("Step back to version {version}?", { version: previous })}
          onClose={() => setSteppingBack(false)}
          action={{ label: t("Step back"), run: stepBack, danger: true }}
        >
          <p>
            {t(
              "All takes and settings stay. The backpack cannot record for a few minutes. To have {version} again, you will need its file.",
              { version },
            )}
          </p>
        </Dialog>
      )}
    </>
  );
}
