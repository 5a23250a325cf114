import { Minus, Plus } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { Button } from "../ui/Button";
import { ChoiceField, NumberField, optionsOf, TextField } from "../ui/fields";
import { BLANK_ARM, BLANK_CAMERA, type RobotDraft, STREAMS } from "./robotDraft";
import { ACTION_SOURCES, t } from "./robotWords";
import "./robot.css";

type Bind<Row> = <Key extends keyof Row>(
  key: Key,
  label: string,
) => { label: string; value: Row[Key]; onChange: (value: Row[Key]) => void };

function binder<Row>(row: Row, onChange: (row: Row) => void): Bind<Row> {
  return (key, label) => ({
    label,
    value: row[key],
    onChange: (value) => onChange({ ...row, [key]: value }),
  });
}

type Props = { draft: RobotDraft; onChange: (draft: RobotDraft) => void };

export function RobotFields({ draft, onChange }: Props) {
  const bind = binder(draft, onChange);
  const column = binder(draft.columns, (columns) => onChange({ ...draft, columns }));
  return (
    <>
      <div class="columns">
        <TextField {...bind("robot_type", t.robot_type)} required maxLength={200} />
        <ChoiceField
          {...bind("action_source", t.action_source)}
          options={optionsOf(ACTION_SOURCES)}
        />
        <NumberField {...bind("fps", t.fps)} min={1} max={240} />
        <NumberField {...bind("min_episode_frames", t.min_episode_frames)} min={1} />
      </div>
      <Rows {...bind("arms", t.addArm)} removeLabel={t.removeArm} blank={BLANK_ARM}>
        {(arm) => (
          <>
            <TextField {...arm("name", t.arm)} required />
            <TextField
              {...arm("joints", t.joints)}
              required
              placeholder="shoulder, elbow, gripper"
            />
          </>
        )}
      </Rows>
      <Rows {...bind("cameras", t.addCamera)} removeLabel={t.removeCamera} blank={BLANK_CAMERA}>
        {(camera) => (
          <>
            <TextField {...camera("name", t.camera)} required />
            <TextField {...camera("source", t.source)} required placeholder="/dev/video0" />
            <NumberField {...camera("width", t.width)} min={1} />
            <NumberField {...camera("height", t.height)} min={1} />
            <NumberField {...camera("fps", t.cameraFps)} min={1} />
          </>
        )}
      </Rows>
      <small>{t.secretKept}</small>
      <div class="columns">
        {STREAMS.map((stream) => (
          <TextField
            key={stream}
            {...column(stream, t[stream])}
            required={stream === "qpos"}
            hint={stream === "qpos" ? undefined : t.absent}
          />
        ))}
      </div>
    </>
  );
}

type RowsProps<Row> = {
  label: string;
  removeLabel: string;
  value: Row[];
  blank: Row;
  onChange: (rows: Row[]) => void;
  children: (bind: Bind<Row>) => ComponentChildren;
};

/** A list that grows and shrinks at its end. */
function Rows<Row>({ label, removeLabel, value: rows, blank, onChange, children }: RowsProps<Row>) {
  const replace = (place: number) => (row: Row) =>
    onChange(rows.map((other, at) => (at === place ? row : other)));
  return (
    <div class="robot-rows">
      {rows.map((row, place) => (
        <div key={place} class="robot-row">
          {children(binder(row, replace(place)))}
        </div>
      ))}
      <div class="row">
        <Button kind="quiet" icon={Plus} onClick={() => onChange([...rows, blank])}>
          {label}
        </Button>
        {rows.length > 1 && (
          <Button kind="quiet" icon={Minus} onClick={() => onChange(rows.slice(0, -1))}>
            {removeLabel}
          </Button>
        )}
      </div>
    </div>
  );
}
