import { useEffect } from "preact/hooks";
import { paired } from "../core/api";
import { connected, followDaemon, status } from "../core/live";
import { route } from "../core/router";
import { Pairing } from "../pairing/Pairing";
import { useVoiceInInterfaceLanguage } from "../system/preferences";
import { Notice } from "../ui/Badge";
import { Toasts } from "../ui/toasts";
import { Alerts } from "./Alerts";
import { HOME, PAGES } from "./pages";
import { TopBar } from "./TopBar";
import { t } from "./words";
import "./shell.css";

export function App() {
  return (
    <>
      {paired.value ? <Console /> : <Pairing />}
      <Toasts />
    </>
  );
}

function Console() {
  useEffect(followDaemon, []);
  const [first = HOME, ...path] = route.value;
  // A browser that is already paired has no use for the code that it scanned.
  const name = first.startsWith("pair=") ? HOME : first;
  return (
    <div class="shell">
      <TopBar page={name} />
      {status.value && !connected.value && <Notice tone="bad">{t.offline}</Notice>}
      <main inert={!connected.value}>
        {status.value ? <Page name={name} path={path} /> : <p class="empty">{t.connecting}</p>}
      </main>
      {status.value && <Alerts status={status.value} />}
    </div>
  );
}

function Page({ name, path }: { name: string; path: string[] }) {
  useVoiceInInterfaceLanguage();
  const View = PAGES.get(name)?.View;
  if (!View || !status.value) return <p class="empty">{t.noSuchPage}</p>;
  return <View status={status.value} path={path} />;
}
