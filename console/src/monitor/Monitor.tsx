import { Eye, EyeOff, RefreshCw } from "lucide-preact";
import { api } from "../core/api";
import { t } from "../core/language";
import { connected, type PageProps, type Status } from "../core/live";
import { Feed } from "../preview/Feed";
import { streaming } from "../preview/stream";
import { SIDES } from "../scene/frame";
import { Lamp } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { toast } from "../ui/toasts";
import { Checklist, ThisTake, Unknown } from "./Checklist";
import { Controls } from "./Controls";
import { CurrentTask } from "./CurrentTask";
import { Joints } from "./Joints";
import { Opening, PoseCard } from "./Motion";
import { HandMarks } from "./TargetArm";
import { TargetPicker } from "./TargetPicker";
import "./monitor.css";

export function Monitor({ status }: PageProps) {
  const { target, feeds } = status;
  const robot = target?.project.settings.robot;
  return (
    <div
      class={`monitor ${robot ? "robot" : ""} ${status.arm_watch === "hands" ? "watched" : ""}`}
      data-state={connected.value ? status.state : "unknown"}
    >
      <div class="panels">
        <CurrentTask target={target} />
        <TargetPicker status={status} />
        {robot ? (
          <div class="cell" style={tileGrid(Object.keys(feeds).length || 1)}>
            <Tiles area="cameras" prefix="" feeds={feeds} />
            <Joints key={target.project.id} robot={robot} devices={status.devices} />
          </div>
        ) : (
          <HandheldRig feeds={feeds} />
        )}
        <Readiness {...status} />
        <Streaming />
      </div>
      {target?.project.target_arm && <HandMarks />}
      <Controls status={status} />
    </div>
  );
}

/** Rows of even length, so few that the joints stay in view under them. */
function tileGrid(cameras: number) {
  const rows = Math.ceil(cameras / (cameras > 8 ? 6 : 4));
  const square = Math.ceil(Math.sqrt(cameras)); // for a screen that stands upright
  return { "--rows": rows, "--columns": Math.ceil(cameras / rows), "--square": square };
}

function Readiness({ recording, gates }: Status) {
  if (!connected.value) return <Unknown />;
  return recording ? <ThisTake recording={recording} /> : <Checklist gates={gates} />;
}

function HandheldRig({ feeds }: Pick<Status, "feeds">) {
  return (
    <>
      {SIDES.map((side) => (
        <Tiles key={side} area={side} prefix={`${side}_`} feeds={feeds} />
      ))}
      <div class="centre">
        <Tiles area="eyes" prefix="head_" feeds={feeds} />
        <PoseCard />
        <div class="openings">
          {SIDES.map((side) => (
            <Opening key={side} side={side} />
          ))}
        </div>
      </div>
    </>
  );
}

type TilesProps = { area: string; prefix: string } & Pick<Status, "feeds">;

function Tiles({ area, prefix, feeds }: TilesProps) {
  const shown = Object.entries(feeds).filter(([slot]) => slot.startsWith(prefix));
  return (
    <div class={`tiles ${area}`}>
      {shown.map(([slot, { online, slow, fps }]) => (
        <Feed key={slot} slot={slot}>
          {connected.value && (
            <Lamp tone={online ? (slow ? "warn" : "good") : "bad"}>
              <span class="rate">{fps.toFixed(0)} fps</span>
            </Lamp>
          )}
        </Feed>
      ))}
    </div>
  );
}

function Streaming() {
  const on = streaming.value;
  const refresh = () =>
    api
      .post("/devices/refresh")
      .then(() => toast(t("Reconnecting any camera that is offline."), "info"));
  return (
    <Card
      title={t("Live monitoring")}
      class="streaming"
      aside={<Lamp tone={on ? "good" : "neutral"}>{on ? t("Streaming") : t("Stopped")}</Lamp>}
    >
      <Button icon={on ? EyeOff : Eye} onClick={() => (streaming.value = !on)}>
        {on ? t("Stop streaming") : t("Start streaming")}
      </Button>
      <Button icon={RefreshCw} onClick={refresh}>
        {t("Refresh devices")}
      </Button>
    </Card>
  );
}
