/** What must reach the operator on any page, whoever caused it. */

import { useEffect, useState } from "preact/hooks";
import { said } from "../core/language";
import type { Status } from "../core/live";
import { stored } from "../core/stored";
import { Explained } from "../problems/Explained";
import { Notice } from "../ui/Badge";
import { Dialog } from "../ui/Dialog";
import { t } from "./words";

const lastIncidentShown = stored("incident", "");

export function Alerts({ status }: { status: Status }) {
  return (
    <>
      <Interruption incident={status.incident} />
      <Refusal refusal={status.refusal} />
    </>
  );
}

/** A refusal from before the page opened is old news. */
function Refusal({ refusal }: Pick<Status, "refusal">) {
  const [dismissed, setDismissed] = useState(refusal?.id);
  if (!refusal || refusal.id === dismissed) return null;
  return (
    <Dialog title={t.refused} onClose={() => setDismissed(refusal.id)}>
      <Notice tone="warn">{said(refusal)}</Notice>
    </Dialog>
  );
}

/** Once per incident in each browser, even if it happened while the page was closed. */
function Interruption({ incident }: Pick<Status, "incident">) {
  const [open, setOpen] = useState(false);
  useEffect(() => {
    setOpen(incident !== null && incident.id !== lastIncidentShown.peek());
    if (incident) lastIncidentShown.value = incident.id;
  }, [incident?.id]);
  if (!incident || !open) return null;
  return (
    <Dialog title={t.interrupted} onClose={() => setOpen(false)}>
      <Notice tone="bad">
        <Explained text={said(incident)} detail={incident.detail} />
      </Notice>
      <p class="muted">{t.keptAsDiscarded}</p>
      {incident.recovered && <Notice tone="good">{t.recovered}</Notice>}
    </Dialog>
  );
}
