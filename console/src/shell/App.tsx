import { useEffect } from "preact/hooks";
import { paired } from "../core/api";
import { t } from "../core/language";
import { connected, followDaemon, noRoomForViewer, status } from "../core/live";
import { route } from "../core/router";
import { asked } from "../network/changes";
import { PendingChange } from "../network/PendingChange";
import { Arrival } from "../pairing/Arrival";
import { TICKET } from "../pairing/carryOver";
import { Pairing } from "../pairing/Pairing";
import { keepSendingTyped } from "../playback/unsentText";
import { restartingWords } from "../settings/RestartNotice";
import { restarting } from "../settings/restart";
import { SETUP, useSetupProgress } from "../setup/progress";
import { UnfinishedSetup } from "../setup/Unfinished";
import { Notice } from "../ui/Badge";
import { isTextField } from "../ui/gestures";
import { Toasts } from "../ui/toasts";
import { isUpdating, NewVersion } from "../updates/NewVersion";
import { Alerts } from "./Alerts";
import { HOME, PAGES, Setup } from "./pages";
import { TopBar } from "./TopBar";
import "./shell.css";

export function App() {
  const [first = "", ...path] = route.value;
  if (first.startsWith(TICKET)) return <Arrival ticket={first.slice(TICKET.length)} path={path} />;
  return (
    <>
      {paired.value ? <Console /> : <Pairing hasRig />}
      <Toasts />
    </>
  );
}

function Console() {
  useEffect(followDaemon, []);
  useEffect(keepSendingTyped, []);
  useSetupProgress();
  const [first = HOME, ...path] = route.value;
  // A browser that is already paired has no use for the code that it scanned.
  const name = first.startsWith("pair=") ? HOME : first;
  return (
    <div class="shell" data-page={name}>
      <TopBar page={name} />
      <ConnectionNotice />
      <PendingChange />
      {status.value && <NewVersion status={status.value} />}
      {name !== SETUP && <UnfinishedSetup />}
      {/* Going inert would take the cursor out of a note that is being typed. */}
      <main inert={!connected.value && !isTextField(document.activeElement)}>
        {status.value ? (
          <Page name={name} path={path} />
        ) : (
          <p class="empty">{t("Connecting to the backpack…")}</p>
        )}
      </main>
      {status.value && <Alerts status={status.value} />}
    </div>
  );
}

function ConnectionNotice() {
  if (connected.value) return null;
  if (noRoomForViewer.value)
    return (
      <Notice tone="warn">
        {t("Too many screens are watching. Close one, and this one connects by itself.")}
      </Notice>
    );
  if (!status.value || asked.value) return null; // a change of the network has its own notice
  if (isUpdating(status.value))
    return <Notice>{t("The backpack is restarting for an update. Keep it switched on.")}</Notice>;
  if (restarting.value) return <Notice>{restartingWords()}</Notice>;
  const number = status.value.recording?.number;
  return (
    <Notice tone="bad">
      {number === undefined
        ? t("The backpack does not answer. Check that it is on, and this device's Wi-Fi.")
        : t(
            "The backpack does not answer, and episode {number} may have been cut. If the grippers' LEDs still pulse green, it goes on: stop it with the left button.",
            { number },
          )}
    </Notice>
  );
}

function Page({ name, path }: { name: string; path: string[] }) {
  const View = name === SETUP ? Setup : PAGES.get(name)?.View;
  if (!View || !status.value) return <p class="empty">{t("There is no such page.")}</p>;
  return <View status={status.value} path={path} />;
}
