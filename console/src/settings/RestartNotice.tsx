import { api } from "../core/api";
import { t } from "../core/language";
import { connected } from "../core/live";
import { Notice } from "../ui/Badge";
import { Button } from "../ui/Button";
import { expectRestart, type RestartState } from "./restart";

export const restartingWords = () => t("The backpack is restarting, to put the change in force.");

const delays = () => ({
  take: t("The change is saved. It takes effect once the recording pauses for half a minute."),
  work: t("The change is saved. It takes effect once the work on a device or a disk has ended."),
  jobs: t(
    "The change is saved. It takes effect once the exports and uploads have ended. If you restart now, they begin again.",
  ),
});

export function RestartNotice({ restart: { pending, waits_for } }: { restart: RestartState }) {
  if (!pending || !connected.value) return null; // the top of the page then says it
  if (!waits_for) return <Notice>{restartingWords()}</Notice>;
  return (
    <Notice tone="warn">
      {delays()[waits_for]}
      {waits_for !== "work" && <Button onClick={restartNow}>{t("Restart now")}</Button>}
    </Notice>
  );
}

async function restartNow(): Promise<void> {
  expectRestart(await api.post<RestartState>("/restart"));
}
