import { t } from "../core/language";
import type { Schema } from "../core/schema";

export type Setting = Schema<"Setting">;

/** In the order shown. */
export const cameraSettingNames = (): Record<Setting, string> => ({
  auto_exposure: t("Exposure mode"),
  exposure_time_absolute: t("Exposure time"),
  gain: t("Gain"),
  white_balance_automatic: t("Automatic white balance"),
  white_balance_temperature: t("White balance"),
  power_line_frequency: t("Mains frequency"),
  backlight_compensation: t("Backlight compensation"),
  brightness: t("Brightness"),
  contrast: t("Contrast"),
  saturation: t("Saturation"),
  hue: t("Hue"),
  gamma: t("Gamma"),
  sharpness: t("Sharpening"),
});

/** V4L2 numbers the items of these menus alike on every camera. */
const menus = (): Partial<Record<Setting, string[]>> => ({
  auto_exposure: [t("Fully automatic"), t("Manual"), t("Fixed time"), t("Automatic time")],
  power_line_frequency: [t("No flicker filter"), "50 Hz", "60 Hz", t("Fully automatic")],
});

export function valueText(setting: Setting, value: number): string {
  if (setting === "exposure_time_absolute") return `${(value / 10).toFixed(1)} ms`;
  if (setting === "white_balance_temperature") return `${value} K`;
  return menus()[setting]?.[value] ?? String(value);
}
