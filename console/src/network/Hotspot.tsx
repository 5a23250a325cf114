import { Pencil } from "lucide-preact";
import { api } from "../core/api";
import { t } from "../core/language";
import type { Schema } from "../core/schema";
import { Lamp, Notice } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Card, Facts } from "../ui/Card";
import { Dialog } from "../ui/Dialog";
import { ChoiceField, Switch, TextField } from "../ui/fields";
import { useForm } from "../ui/form";
import { useDialog } from "../ui/useDialog";
import { askFor, type State } from "./changes";

export function Hotspot({ state, locked }: { state: State; locked: boolean }) {
  const { shown, open, close } = useDialog();
  const { hotspot } = state;
  if (!hotspot)
    return (
      <Card title={t("Hotspot")}>
        <p class="muted">{t("This backpack has no working radio that can be a hotspot.")}</p>
      </Card>
    );
  const isOnIt = hotspot.up && hotspot.link === state.arrived_by;
  return (
    <Card
      title={t("Hotspot")}
      aside={
        <Button
          icon={Pencil}
          label={t("Change the hotspot")}
          disabled={locked}
          onClick={() => open(<HotspotDialog {...{ hotspot, isOnIt }} onClose={close} />)}
        />
      }
    >
      <Facts
        rows={[
          [
            t("State"),
            <Lamp key="lamp" tone={hotspot.up ? "good" : "neutral"}>
              {hotspot.up ? t("On") : t("Off")}
            </Lamp>,
          ],
          [t("Network name"), hotspot.ssid],
          [t("IP address"), hotspot.address],
          [t("Band"), `${hotspot.band} GHz`],
        ]}
      />
      {hotspot.next_ssid && (
        <Notice>
          {t("From its next start, the hotspot is called “{ssid}”. Its password stays.", {
            ssid: hotspot.next_ssid,
          })}
        </Notice>
      )}
      <p class="muted">
        {t("To hear its password, double-click the right gripper's button between takes.")}{" "}
        {hotspot.shares_radio &&
          t("This backpack has one radio, so the hotspot is off while it is on a Wi-Fi network.")}
      </p>
      {shown}
    </Card>
  );
}

type Props = { hotspot: Schema<"Hotspot">; isOnIt: boolean; onClose: () => void };

function HotspotDialog({ hotspot, isOnIt, onClose }: Props) {
  const [form, bind] = useForm({ password: "", band: hotspot.band, enabled: hotspot.enabled });
  const run = () => {
    const turned = form.enabled === hotspot.enabled ? null : form.enabled;
    const body = { password: form.password || null, band: form.band, enabled: turned };
    const ssid = isOnIt && turned !== false ? (hotspot.next_ssid ?? hotspot.ssid) : undefined;
    return askFor(() => api.patch("/network/hotspot", body), { ssid, hosts: [] });
  };
  return (
    <Dialog title={t("Change the hotspot")} action={{ label: t("Apply"), run }} onClose={onClose}>
      <Switch
        {...bind("enabled", t("Start the hotspot by itself"))}
        hint={t("It can always be called from the right gripper's button.")}
      />
      <TextField
        {...bind("password", t("New password"))}
        hint={t("At least 12 characters. Digits are the easiest to hear. Empty keeps the old one.")}
        maxLength={63}
      />
      <ChoiceField
        {...bind("band", t("Band"))}
        hint={t("5 GHz is faster, but is not allowed everywhere.")}
        options={hotspot.bands.map((band) => [band, `${band} GHz`])}
      />
      {isOnIt && (
        <Notice>
          {t(
            "This device will lose the backpack. Reach it again within five minutes, or the change is undone.",
          )}
        </Notice>
      )}
    </Dialog>
  );
}
