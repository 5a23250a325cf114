import { useState } from "preact/hooks";
import { api } from "../core/api";
import { t } from "../core/language";
import type { Schema } from "../core/schema";
import type { Side } from "../scene/frame";
import { Progress } from "../ui/Progress";
import { LatticeFields } from "./LatticeFields";
import { LivePicture } from "./LivePicture";
import { Wizard, type WizardProps } from "./Wizard";

type View = Schema<"BoardView">;

const MIN_VIEWS = 10;
const MAX_VIEWS = 60;

type Props = WizardProps & { side: Side; size?: number[] };

export function FisheyeWizard({ side, size = [640, 480], ...props }: Props) {
  const [board, setBoard] = useState({ columns: 9, rows: 6 });
  const [views, setViews] = useState<View[]>([]);
  const path = `/calibration/fisheye/${side}`;

  async function takePicture() {
    setViews([...views, await api.post<View>(`${path}/view`, board)]);
  }

  async function fitLens() {
    const fit = await api.post<Schema<"LensFit">>(path, { board, views });
    const error = fit.error_px.toFixed(2);
    if (fit.on_backpack) {
      return t(
        "Kept on this backpack, since the gripper's firmware has no room for it. Reprojection error: {error} px.",
        { error },
      );
    }
    return t("Written to the gripper and read back. Reprojection error: {error} px.", { error });
  }

  // Every corner seen so far, which shows where the board has not been yet.
  const seen = views.flatMap((view) => view.corners.map(([x, y]) => `M${x} ${y}h0`)).join("");
  return (
    <Wizard
      {...props}
      instruction={t(
        "Hold a flat checkerboard still near each edge and in the middle, tilted in many ways. Count its inner corners, not its squares.",
      )}
      steps={[
        { label: t("Begin again"), run: () => setViews([]), disabled: !views.length },
        { label: t("Solve and write"), run: fitLens, disabled: views.length < MIN_VIEWS },
        { label: t("Take a picture"), run: takePicture, disabled: views.length >= MAX_VIEWS },
      ]}
      progress={
        <>
          <small>
            {t("{count} taken, at least {needed} needed", {
              count: views.length,
              needed: MIN_VIEWS,
            })}
          </small>
          <Progress label={t("Take a picture")} share={views.length / MIN_VIEWS} />
        </>
      }
      picture={
        <LivePicture slot={`${side}_wrist`}>
          <svg viewBox={`0 0 ${size.join(" ")}`} aria-hidden="true">
            <path d={seen} vector-effect="non-scaling-stroke" />
          </svg>
        </LivePicture>
      }
    >
      <LatticeFields value={board} onChange={setBoard} disabled={views.length > 0} />
    </Wizard>
  );
}
