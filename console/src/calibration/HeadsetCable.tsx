import { t } from "../core/language";
import "./calibration.css";

/** What makes the headset's cable a network. The menus are those of a Pico 4 Ultra Enterprise. */
export function HeadsetCable() {
  const steps = [
    t("On the headset, open Settings, Developer, and turn on USB Debug."),
    t("Under Developer, Business Settings, Basic Settings, Network Settings, choose Host device."),
    t("Plug the cable into the headset and the backpack."),
    t("Under Developer, set USB Connection to File Transfer. Do this again after each plugging."),
    t("In the headset's app, choose XTac or USB Network, and tap Connect."),
  ];
  return (
    <ol class="cable-steps">
      {steps.map((step) => (
        <li key={step}>{step}</li>
      ))}
    </ol>
  );
}
