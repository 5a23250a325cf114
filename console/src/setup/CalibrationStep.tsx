import { Calibration } from "../calibration/Calibration";
import { t } from "../core/language";
import type { PageProps, Status } from "../core/live";
import { gripperNames } from "../core/names";
import { SIDES } from "../scene/frame";
import { Notice } from "../ui/Badge";

/** What no take can start without, named as the cards below name it. */
function needed({ grippers, headset }: Status["devices"]): string[] {
  const jaws = SIDES.filter((side) => !grippers[side]?.travel_rad || grippers[side].zero_in_doubt);
  return [
    ...jaws.map((side) => `${t("Zero and travel")} · ${gripperNames()[side]}`),
    ...(headset.trackers.some(({ side }) => !side) ? [t("Tracker sides")] : []),
  ];
}

export function CalibrationStep(props: PageProps) {
  const names = needed(props.status.devices).join(t.inContext("list", ", "));
  return (
    <>
      <Notice tone={names ? "warn" : "good"}>
        {names
          ? t("Needed before the first take: {names}.", { names })
          : t("Nothing more is needed for a first take.")}
      </Notice>
      <p>
        {t(
          "Before you collect in earnest, calibrate the lenses and the tactile sensors, since each take keeps the calibration that it was recorded with. Open width, sharpness and latency can wait.",
        )}
      </p>
      <Calibration {...props} />
    </>
  );
}
