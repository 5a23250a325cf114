/** A robot's schema while it is being typed. */

import { t } from "../core/language";
import { ROBOT_STREAMS } from "../core/names";
import type { Schema } from "../core/schema";
import { listOfNames, namesInList } from "./nameList";

export type Stream = (typeof ROBOT_STREAMS)[number];
type Count = number | null;

/** `id` is the name that the row began with, by which its topics follow it. */
export type Row = { id: string; name: string };
type Camera = Row & { source: string; width: Count; height: Count; fps: Count; secret?: Secret };
/** A camera's password, which is `kept` for the address that is `shown`, or must be typed again. */
type Secret = { shown: string; kept: boolean };
/** `part` is an arm's or a camera's `id`, or a value's name. */
export type Topic = { group: Stream | "cameras"; part: string; topic: string };

export type RobotForm = {
  robot_type: string;
  fps: Count;
  min_episode_frames: Count;
  action_source: Schema<"ActionSource">;
  arms: (Row & { joints: string })[];
  cameras: Camera[];
  columns: Record<Stream, string>;
  names: Partial<Record<Stream, string>>;
  transport?: Schema<"RobotTopics">["transport"];
  topics: Topic[];
  firstArms: string[];
};

const BRIDGE = "bridge";

export const USUAL_COLUMNS = {
  qpos: "observation.qpos",
  eef: "observation.eef",
  action_qpos: "action",
  action_eef: "action.eef",
};

let rowsMade = 0;
const newRow = (name: string) => ({ id: String(rowsMade++), name });
export const newArm = (name = "") => ({ ...newRow(name), joints: "" });
export const newCamera = (name = ""): Camera => ({
  ...newRow(name),
  source: "",
  width: 640,
  height: 480,
  fps: 30,
});

/** Joints are all that it needs. Commands are recorded if any come, for an export to choose. */
const blankRobot = (): RobotForm => ({
  robot_type: "",
  fps: 30,
  min_episode_frames: 30,
  action_source: "next_state",
  arms: [newArm("main")],
  cameras: [newCamera("top")],
  columns: { ...USUAL_COLUMNS, eef: "", action_eef: "" },
  names: { action_qpos: "" },
  topics: [],
  firstArms: [],
});

function mapped<Key extends string, From, To>(
  table: Partial<Record<Key, From>>,
  change: (value: From) => To,
) {
  const pairs = Object.entries(table).map(([key, value]) => [key, change(value as From)]);
  return Object.fromEntries(pairs) as Record<Key, To>;
}

/** The daemon keeps a camera's password through a correction, and gives none to a copy. */
export function robotForm(
  declared: Schema<"Declaration"> | undefined,
  purpose: "copy" | "correction",
): RobotForm {
  if (!declared?.project.robot) return blankRobot();
  const {
    arms,
    cameras,
    columns,
    names = {},
    topics,
    replay_of: _,
    ...rest
  } = declared.project.robot;
  const kept = purpose === "correction";
  return {
    ...rest,
    arms: Object.entries(arms).map(([name, joints]) => ({
      id: name,
      name,
      joints: listOfNames(joints),
    })),
    cameras: Object.entries(cameras).map(([name, { source: shown, ...format }]) => {
      const secret = declared.cameras_with_secrets.includes(name) ? { shown, kept } : undefined;
      const source = shown === BRIDGE || (secret && !kept) ? "" : shown;
      return { id: name, name, source, secret, ...format };
    }),
    columns: { ...mapped(USUAL_COLUMNS, () => ""), ...mapped(columns, (column) => column ?? "") },
    names: { action_qpos: "", ...mapped(names, listOfNames) },
    transport: topics?.transport,
    topics: Object.entries({ ...topics?.streams, cameras: topics?.cameras ?? {} }).flatMap(
      ([group, parts]) =>
        Object.entries(parts).map(([part, topic]) => ({ group, part, topic }) as Topic),
    ),
    firstArms: Object.keys(arms),
  };
}

export const isRecorded = (form: RobotForm, stream: Stream) => !!form.columns[stream].trim();

const sourceOf = ({ source }: Camera) => source.trim() || BRIDGE;

/** The present name of what a topic feeds. None if the form no longer has that. */
export function fedBy({ group, part }: Topic, form: RobotForm): string | undefined {
  if (group === "cameras") {
    const camera = form.cameras.find(({ id }) => id === part);
    return camera && sourceOf(camera).toLowerCase() === BRIDGE ? camera.name.trim() : undefined;
  }
  if (!isRecorded(form, group)) return undefined;
  const arm = form.firstArms.find((first) => part === first || part.startsWith(`${first}.`));
  if (!arm || (part !== arm && form.names[group]?.trim())) return part;
  const now = form.arms.find(({ id }) => id === arm);
  return now && now.name.trim() + part.slice(arm.length);
}

function topicsOf(form: RobotForm) {
  const groups: Record<string, Record<string, string>> = {};
  for (const each of form.topics) {
    const name = fedBy(each, form);
    if (name && each.topic.trim())
      groups[each.group] = { ...groups[each.group], [name]: each.topic };
  }
  const { cameras = {}, ...streams } = groups;
  return Object.keys(groups).length ? { transport: form.transport, streams, cameras } : null;
}

/** The daemon judges the rest. It could not see a name used twice, as one entry would be gone. */
function byName<Each extends Row, T>(rows: Each[], value: (row: Each) => T) {
  const names = rows.map(({ name }) => name.trim());
  const twice = names.find((name, place) => names.indexOf(name) !== place);
  if (twice !== undefined) throw new Error(t("{name} is named twice.", { name: twice }));
  return Object.fromEntries(rows.map((row) => [row.name.trim(), value(row)]));
}

export function robotSchema(form: RobotForm) {
  const { robot_type, fps, min_episode_frames, action_source } = form;
  const named = ROBOT_STREAMS.filter(
    (stream) => isRecorded(form, stream) && form.names[stream]?.trim(),
  );
  return {
    ...{ robot_type, fps, min_episode_frames, action_source },
    arms: byName(form.arms, ({ joints }) => namesInList(joints)),
    cameras: byName(form.cameras, (camera) => {
      const { width, height, fps } = camera;
      return { source: sourceOf(camera), width, height, fps };
    }),
    columns: mapped(form.columns, (column) => column.trim() || null),
    names: Object.fromEntries(
      named.map((stream) => [stream, namesInList(form.names[stream] ?? "")]),
    ),
    topics: topicsOf(form),
  };
}
