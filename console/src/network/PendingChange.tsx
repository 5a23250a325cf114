import { ArrowRight, Undo2 } from "lucide-preact";
import { api } from "../core/api";
import { said, t } from "../core/language";
import { connected } from "../core/live";
import { useResource } from "../core/resource";
import { Notice } from "../ui/Badge";
import { Button, LinkButton } from "../ui/Button";
import { asked, type Change, ended, follow, isUnderWay } from "./changes";
import "./network.css";

const BUSY_MS = 1000;
const IDLE_MS = 600_000;

/** Follows a change of the network on every page, and confirms it once this browser is back. */
export function PendingChange() {
  const mine = asked.value;
  const pauseMs = (last?: Change | null) => (mine || isUnderWay(last) ? BUSY_MS : IDLE_MS);
  const {
    value: change,
    error,
    reload,
  } = useResource<Change | null>(follow, [mine?.id, connected.value], pauseMs);
  if (ended.value) return <Ended change={ended.value} />;
  if (mine && (error || !connected.value)) return <WayBack />;
  if (!mine && !isUnderWay(change)) return null;
  const settle = (how: string) => api.post(`/network/changes/${change?.id}/${how}`).then(reload);
  return (
    <Notice>
      <div class="stack">
        <p>
          {change?.state === "waiting"
            ? t("A network change is undone in {seconds} s, unless somebody keeps it.", {
                seconds: Math.ceil(change.seconds_left ?? 0),
              })
            : t("Changing the network…")}
        </p>
        {mine && <Directions />}
      </div>
      <div class="row">
        {change?.state === "waiting" && (
          <Button onClick={() => settle("confirm")}>{t("Keep")}</Button>
        )}
        {isUnderWay(change) && (
          <Button icon={Undo2} onClick={() => settle("undo")}>
            {t("Undo")}
          </Button>
        )}
      </div>
    </Notice>
  );
}

function Ended({ change }: { change: Change | "unknown" }) {
  function close() {
    ended.value = null;
  }
  return (
    <Notice tone="warn">
      {change === "unknown"
        ? t("The network change is over. Look under System, Network, whether it was kept.")
        : t("Nothing was changed. {reason}", { reason: change.reason ? said(change.reason) : "" })}
      <Button onClick={close}>{t("Close")}</Button>
    </Notice>
  );
}

function WayBack() {
  return (
    <Notice>
      <div class="stack">
        <p>
          {t(
            "The network is changing. Unless a browser reaches the backpack within a few minutes, the change is undone, and this page works again.",
          )}
        </p>
        <Directions />
      </div>
    </Notice>
  );
}

/** Shown from the start, since a page can take long to notice that it is cut off. */
function Directions() {
  const { ssid, links = [] } = asked.value ?? {};
  if (!ssid && !links.length) return null;
  return (
    <>
      {ssid && <p>{t("If this page loses the backpack, join the Wi-Fi “{ssid}”.", { ssid })}</p>}
      {links.length > 0 && (
        <div class="row">
          {links.map(([host, href]) => (
            <LinkButton key={host} icon={ArrowRight} href={href}>
              {t("Continue at {host}", { host })}
            </LinkButton>
          ))}
          <small>{t("Or double-click the right gripper's button to hear the address.")}</small>
        </div>
      )}
    </>
  );
}
