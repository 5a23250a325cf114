import { RefreshCw } from "lucide-preact";
import { useRef } from "preact/hooks";
import { t } from "../core/language";
import type { Status } from "../core/live";
import { Notice } from "../ui/Badge";
import { Button } from "../ui/Button";

export const isUpdating = (status: Status) =>
  status.warnings.some(({ code }) => code === "updating");

/** A page that outlived an update is the old console. It may hold typed text, so it only asks. */
export function NewVersion({ status }: { status: Status }) {
  const loadedFrom = useRef(status.version);
  if (status.version === loadedFrom.current || isUpdating(status)) return null;
  return (
    <Notice>
      {t("The backpack now runs version {version}. Reload this page to use its console.", {
        version: status.version,
      })}
      <Button icon={RefreshCw} onClick={() => location.reload()}>
        {t("Reload")}
      </Button>
    </Notice>
  );
}
