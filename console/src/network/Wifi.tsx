import { Plus, RefreshCw } from "lucide-preact";
import { api } from "../core/api";
import { t } from "../core/language";
import type { Schema } from "../core/schema";
import { Badge, Notice } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { Checkbox } from "../ui/Checkbox";
import { Dialog } from "../ui/Dialog";
import { ChoiceField, Switch, TextField } from "../ui/fields";
import { useForm } from "../ui/form";
import { useDialog } from "../ui/useDialog";
import { askFor, type State } from "./changes";
import { securityNames } from "./words";

type Seen = Schema<"WifiNetwork">;
type DialogProps = { state: State; onClose: () => void };

export function Wifi(props: { state: State; locked: boolean; reload: () => void }) {
  const { state, locked, reload } = props;
  const { shown, open, close } = useDialog();
  const dialog = { state, onClose: close };
  const scan = (pause_hotspot: boolean) =>
    api.post("/network/scan", { pause_hotspot }).then(reload);
  const isHotspot = state.hotspot?.up && state.hotspot.shares_radio;
  if (!state.links.some((link) => link.wireless))
    return (
      <Card title={t("Wi-Fi")}>
        <p class="muted">{t("This backpack has no Wi-Fi radio.")}</p>
      </Card>
    );
  return (
    <Card
      title={t("Wi-Fi")}
      aside={
        <Button
          icon={RefreshCw}
          disabled={locked || state.scanning}
          onClick={() =>
            isHotspot ? open(<PauseDialog run={() => scan(true)} onClose={close} />) : scan(false)
          }
        >
          {state.scanning ? t("Scanning…") : t("Scan")}
        </Button>
      }
    >
      <ul class="wifi">
        {state.wifi.map((network) => (
          <li key={network.ssid_hex}>
            <div>
              <bdi>{network.ssid}</bdi>{" "}
              {network.connected && <Badge tone="good">{t("Connected")}</Badge>}
              <small>
                {securityNames()[network.security]} ·{" "}
                {network.signal_percent === null
                  ? t("Out of range")
                  : t("Signal {percent}%", { percent: network.signal_percent })}
              </small>
            </div>
            {network.saved && (
              <Button
                kind="quiet"
                about={network.ssid_hex}
                disabled={locked}
                onClick={() => open(<ForgetDialog {...dialog} network={network} />)}
              >
                {t("Forget")}
              </Button>
            )}
            {!network.connected && (network.saved || network.security !== "unsupported") && (
              <Button
                about={network.ssid_hex}
                disabled={locked}
                onClick={() => open(<JoinDialog {...dialog} network={network} />)}
              >
                {t("Join")}
              </Button>
            )}
          </li>
        ))}
      </ul>
      {!state.wifi.length && <p class="muted">{t("No network has been seen yet.")}</p>}
      <div class="row">
        <Button icon={Plus} disabled={locked} onClick={() => open(<JoinDialog {...dialog} />)}>
          {t("Another network…")}
        </Button>
      </div>
      {shown}
    </Card>
  );
}

function PauseDialog({ run, onClose }: { run: () => unknown; onClose: () => void }) {
  return (
    <Dialog title={t("Scan")} action={{ label: t("Scan"), run }} onClose={onClose}>
      <p>
        {t(
          "The backpack's one radio is the hotspot, which stops for a few seconds while it scans. If this device does not join it again by itself, join it by hand.",
        )}
      </p>
    </Dialog>
  );
}

/** Without a `network`, its name is typed. */
function JoinDialog({ network, state, onClose }: DialogProps & { network?: Seen }) {
  const [form, bind] = useForm({
    ssid: "",
    security: network?.security ?? "wpa2",
    password: "",
    hidden: false,
    reveal: false,
  });
  const ssid = network?.ssid ?? form.ssid;
  const isOpen = form.security === "open";
  const password = isOpen ? null : form.password || null;
  const leaves = state.links.some(
    (link) =>
      link.name === state.arrived_by &&
      link.wireless &&
      (link.role === "site" || state.hotspot?.shares_radio),
  );

  function run() {
    const { security, hidden } = form;
    const body = network
      ? { ssid_hex: network.ssid_hex, password, security: password ? security : null }
      : { ssid, password, security, hidden };
    const whereabouts = leaves ? { ssid, hosts: [state.local_name] } : { hosts: [] };
    return askFor(() => api.post("/network/wifi/join", body), whereabouts);
  }

  return (
    <Dialog
      title={network ? t("Join “{ssid}”", { ssid }) : t("Another network…")}
      action={{ label: t("Join"), run }}
      onClose={onClose}
    >
      {!network && (
        <>
          <TextField {...bind("ssid", t("Network name"))} required />
          <ChoiceField
            {...bind("security", t("Security"))}
            options={(["wpa2", "wpa3", "open"] as const).map((kind) => [
              kind,
              securityNames()[kind],
            ])}
          />
          <Switch {...bind("hidden", t("The network is hidden"))} />
        </>
      )}
      {isOpen ? (
        <Notice tone="warn">
          {t("On a network without a password, anybody nearby can read what the console sends.")}
        </Notice>
      ) : (
        <>
          <TextField
            {...bind("password", t("Password"))}
            hint={network?.saved ? t("Leave it empty to use the saved one.") : undefined}
            required={!network?.saved}
            secret={!form.reveal}
          />
          <Checkbox {...bind("reveal", t("Show the password"))}>{t("Show the password")}</Checkbox>
        </>
      )}
      {leaves && (
        <Notice>
          {t(
            "This device will lose the backpack. Join the same network with it within five minutes, or the change is undone.",
          )}
        </Notice>
      )}
    </Dialog>
  );
}

function ForgetDialog({ network, state, onClose }: DialogProps & { network: Seen }) {
  const leaves = state.links.some(
    (link) => link.name === state.arrived_by && link.ssid === network.ssid,
  );
  const { ssid, address } = (leaves && state.hotspot?.enabled && state.hotspot) || {};
  const send = () =>
    api.post<Schema<"NetworkChange">>("/network/wifi/forget", { ssid_hex: network.ssid_hex });
  return (
    <Dialog
      title={t("Forget “{ssid}”", { ssid: network.ssid })}
      action={{
        label: t("Forget"),
        danger: true,
        run: () => askFor(send, { ssid, hosts: [address] }),
      }}
      onClose={onClose}
    >
      <p>{t("The backpack will no longer join this network by itself.")}</p>
      {leaves && (
        <Notice>
          {t(
            "This device will lose the backpack. Reach it again within five minutes, or the change is undone.",
          )}
        </Notice>
      )}
    </Dialog>
  );
}
