/** A robot's schema while it is being typed. */

import { t } from "../core/language";
import type { Schema } from "../core/schema";

export const STREAMS = ["qpos", "eef", "action_qpos", "action_eef"] as const;

export const BLANK_ARM = { name: "", joints: "" };
export const BLANK_CAMERA = {
  name: "",
  source: "",
  width: 640 as number | null,
  height: 480 as number | null,
  fps: 30 as number | null,
};
export const BLANK_ROBOT = {
  robot_type: "",
  fps: 30 as number | null,
  min_episode_frames: 30 as number | null,
  action_source: "command" as Schema<"ActionSource">,
  arms: [{ ...BLANK_ARM, name: "main" }],
  cameras: [{ ...BLANK_CAMERA, name: "top" }],
  columns: {
    qpos: "observation.qpos",
    eef: "observation.eef",
    action_qpos: "action.qpos",
    action_eef: "action.eef",
  },
};

export type RobotForm = typeof BLANK_ROBOT;

/** The daemon judges the rest. It could not see a name used twice, as one entry would be gone. */
function byName<Row extends { name: string }, T>(rows: Row[], value: (row: Row) => T) {
  const names = rows.map(({ name }) => name.trim());
  const twice = names.find((name, place) => names.indexOf(name) !== place);
  if (twice !== undefined) throw new Error(t("{name} is named twice.", { name: twice }));
  return Object.fromEntries(rows.map((row) => [row.name.trim(), value(row)]));
}

/** Joints may also be parted by the full-width comma that a Chinese keyboard types. */
export function robotSchema({ arms, cameras, columns, ...rest }: RobotForm) {
  return {
    ...rest,
    arms: byName(arms, ({ joints }) => joints.split(/[\s,\uff0c]+/).filter(Boolean)),
    cameras: byName(cameras, ({ name: _, ...camera }) => camera),
    columns: Object.fromEntries(STREAMS.map((stream) => [stream, columns[stream].trim() || null])),
  };
}
