import { t } from "../core/language";
import type { Schema } from "../core/schema";
import type { Tone } from "../ui/Badge";

export const roleNames = (): Record<Schema<"LinkRole">, string> => ({
  site: t("Site network"),
  hotspot: t("Hotspot"),
  headset: t("Headset"),
  tether: t("Tablet by USB tethering"),
  tablet: t("Tablet on an Ethernet cable"),
});

export function stateOf(link: Schema<"NetworkLink">): [Tone, string] {
  const states: Record<typeof link.state, [Tone, string]> = {
    unmanaged: ["neutral", t("Set by the system")],
    unavailable: ["neutral", link.wireless ? t("Switched off") : t("No cable")],
    idle: ["neutral", t("Not connected")],
    connecting: ["warn", t("Connecting…")],
    connected: ["good", t("Connected")],
  };
  return states[link.state];
}

export const securityNames = (): Record<Schema<"WifiSecurity">, string> => ({
  wpa2: "WPA2",
  wpa3: "WPA3",
  open: t("No password"),
  unsupported: t("Not supported"),
});
