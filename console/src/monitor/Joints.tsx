/** A robot's joints over the last few seconds, or how to connect it. */

import { useEffect, useState } from "preact/hooks";
import { BridgeCommand, transportName } from "../catalog/BridgeCommand";
import { t } from "../core/language";
import { betweenTakes, connected, motion, type Status } from "../core/live";
import { jointNames, ROBOT_STREAMS, streamName } from "../core/names";
import type { Schema } from "../core/schema";
import { robotPlots } from "../playback/timeline";
import { Lamp } from "../ui/Badge";
import { Card } from "../ui/Card";
import { Plot } from "../ui/Plot";

const POINTS_PER_S = 10;
const POINTS = 10 * POINTS_PER_S;
const SECONDS = Array.from({ length: POINTS }, (_, point) => (point + 1 - POINTS) / POINTS_PER_S);

type Reading = (number | null)[] | undefined;

function useReadings(): Reading[] {
  const [readings, setReadings] = useState<Reading[]>(SECONDS.map(() => undefined));
  useEffect(() => {
    const take = () => setReadings((past) => [...past.slice(1), motion.peek()?.robot.qpos]);
    const timer = setInterval(take, 1000 / POINTS_PER_S);
    return () => clearInterval(timer);
  }, []);
  return readings;
}

type Props = { robot: Schema<"RobotSchema-Output">; devices: Status["devices"] };

export function Joints({ robot, devices }: Props) {
  const readings = useReadings();
  const names = jointNames(robot);
  const values = names.map((_, joint) => readings.map((reading) => reading?.[joint] ?? null));
  const plots = robotPlots([{ key: "", names, values }], Object.keys(robot.arms));
  const isHeard =
    devices.bridges.length > 0 || !!motion.peek()?.robot.qpos || readings.some(Boolean);
  const isIdle = !!motion.peek() && betweenTakes.value && !isHeard;
  const lamps = (
    <span class="row">
      {connected.value && <Bridges robot={robot} devices={devices} isIdle={isIdle} />}
      <Rate stream={readings.at(-1) && devices.streams.qpos} joints={names.length} />
    </span>
  );
  return (
    <Card title={t("Joints")} class="joints" aside={lamps}>
      <Unused robot={robot} />
      {isIdle ? (
        <BridgeCommand robot={robot} />
      ) : (
        <div class="columns">
          {plots.map((plot, place) => (
            <Plot key={place} {...plot} seconds={SECONDS} />
          ))}
        </div>
      )}
    </Card>
  );
}

function Rate({ stream, joints }: { stream?: Schema<"StreamStatus">; joints: number }) {
  if (!stream) return <Lamp tone="bad">{t("No data")}</Lamp>;
  const [sent, wanted] = [stream.width, stream.part.length || joints];
  if (sent !== wanted) {
    return (
      <Lamp tone="bad">{t("{sent} values for {joints} joints", { sent, joints: wanted })}</Lamp>
    );
  }
  const isWhole = !stream.missing.length && !stream.not_finite.length;
  return <Lamp tone={isWhole ? "good" : "bad"}>{stream.hz.toFixed(0)} Hz</Lamp>;
}

/** A robot that its own program publishes needs no bridge, so none is missed. */
function Bridges({ robot, devices: { bridges }, isIdle }: Props & { isIdle: boolean }) {
  const isNeeded = Object.values(robot.cameras).some(({ source }) => source === "bridge");
  return (
    <>
      {!bridges.length && (isNeeded || isIdle) && (
        <Lamp tone={isNeeded ? "bad" : "neutral"}>{t("No bridge is connected")}</Lamp>
      )}
      {bridges.map(({ transport, address, lost, problem }, place) => (
        <Lamp key={place} tone={problem ? "warn" : "good"}>
          {t("{transport} bridge at {address}", { transport: transportName(transport), address })}
          {" · "}
          {lost ? t("{count} lost", { count: lost }) : t("nothing lost")}
        </Lamp>
      ))}
    </>
  );
}

/** What the robot sends in vain. It is best learnt before the first take freezes the project. */
function Unused({ robot: { columns, action_source } }: Pick<Props, "robot">) {
  const sent = ROBOT_STREAMS.filter((stream) => motion.peek()?.robot[stream]);
  const leftOut = sent.filter((stream) => !columns[stream]);
  const isCommanded = sent.some((stream) => stream.startsWith("action_") && columns[stream]);
  return (
    <>
      {leftOut.length > 0 && (
        <small class="warn">
          {t("Sent, but left out of datasets, as the project has no column for it: {streams}", {
            streams: streamName(leftOut.join()),
          })}
        </small>
      )}
      {isCommanded && action_source === "next_state" && (
        <small>
          {t(
            "Commands are recorded, but the actions are the next row's state. An export can choose.",
          )}
        </small>
      )}
    </>
  );
}
