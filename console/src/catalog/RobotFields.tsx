import { Minus, Plus } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { t } from "../core/language";
import { actionSources } from "../core/names";
import { Button } from "../ui/Button";
import { ChoiceField, NumberField, optionsOf, TextField } from "../ui/fields";
import { type Bind, binder } from "../ui/form";
import { BLANK_ARM, BLANK_CAMERA, type RobotForm, STREAMS } from "./robotForm";
import "./robot.css";

const columnNames = () => ({
  qpos: t("Column of the joints"),
  eef: t("Column of the end effectors"),
  action_qpos: t("Column of the joint commands"),
  action_eef: t("Column of the end-effector commands"),
});

type Props = { form: RobotForm; onChange: (form: RobotForm) => void };

export function RobotFields({ form, onChange }: Props) {
  const bind = binder(form, onChange);
  const column = binder(form.columns, (columns) => onChange({ ...form, columns }));
  return (
    <>
      <div class="columns">
        <TextField {...bind("robot_type", t("Robot type"))} required maxLength={200} />
        <ChoiceField
          {...bind("action_source", t("Actions come from"))}
          options={optionsOf(actionSources())}
        />
        <NumberField {...bind("fps", t("Rows a second"))} min={1} max={240} />
        <NumberField {...bind("min_episode_frames", t("Fewest rows of an episode"))} min={1} />
      </div>
      <Rows
        {...bind("arms", t("Add an arm"))}
        removeLabel={t("Remove the last arm")}
        blank={BLANK_ARM}
      >
        {(arm) => (
          <>
            <TextField {...arm("name", t("Arm"))} required />
            <TextField
              {...arm("joints", t("Joints, in order"))}
              required
              placeholder="shoulder, elbow, gripper"
            />
          </>
        )}
      </Rows>
      <Rows
        {...bind("cameras", t("Add a camera"))}
        removeLabel={t("Remove the last camera")}
        blank={BLANK_CAMERA}
      >
        {(camera) => (
          <>
            <TextField {...camera("name", t("Camera"))} required />
            <TextField
              {...camera("source", t("Device or MJPEG address"))}
              required
              placeholder="/dev/video0"
            />
            <NumberField {...camera("width", t("Width"))} min={1} />
            <NumberField {...camera("height", t("Height"))} min={1} />
            <NumberField {...camera("fps", t("Frame rate"))} min={1} />
          </>
        )}
      </Rows>
      <small>
        {t("A password or key in an address stays on the backpack, and is never shown again.")}
      </small>
      <div class="columns">
        {STREAMS.map((stream) => (
          <TextField
            key={stream}
            {...column(stream, columnNames()[stream])}
            required={stream === "qpos"}
            hint={stream === "qpos" ? undefined : t("Blank: the robot has none")}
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
