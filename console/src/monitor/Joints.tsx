/** A robot's joints over the last few seconds. */

import { useEffect, useState } from "preact/hooks";
import { t } from "../core/language";
import { motion } from "../core/live";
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

type Props = { robot: Schema<"RobotSchema-Output">; hz?: number };

export function Joints({ robot, hz = 0 }: Props) {
  const readings = useReadings();
  const newest = readings.at(-1);
  const names = Object.entries(robot.arms).flatMap(([arm, joints]) =>
    joints.map((joint) => `${arm}.${joint}`),
  );
  const values = names.map((_, joint) => readings.map((reading) => reading?.[joint] ?? null));
  const fits = newest?.length === names.length;
  const trouble = newest
    ? t("{sent} values for {joints} joints", { sent: newest.length, joints: names.length })
    : t("No data");
  const lamp = <Lamp tone={fits ? "good" : "bad"}>{fits ? `${hz.toFixed(0)} Hz` : trouble}</Lamp>;
  return (
    <Card title={t("Joints")} class="joints" aside={lamp}>
      <div class="columns">
        {robotPlots({ series: [{ key: "", names, values }] }).map(({ label, lines }) => (
          <Plot key={lines[0]?.label} label={label} seconds={SECONDS} lines={lines} />
        ))}
      </div>
    </Card>
  );
}
