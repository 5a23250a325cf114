import { Plus, X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { t } from "../core/language";
import { actionSources, ROBOT_STREAMS, streamName } from "../core/names";
import { Button } from "../ui/Button";
import { ChoiceField, NumberField, optionsOf, TextField } from "../ui/fields";
import { type Bind, binder } from "../ui/form";
import { namesInList } from "./nameList";
import {
  fedBy,
  isRecorded,
  newArm,
  newCamera,
  type RobotForm,
  type Row,
  USUAL_COLUMNS,
} from "./robotForm";
import "./robot.css";

const columnLabels = () => ({
  qpos: t("Column of the joints"),
  eef: t("Column of the end effectors"),
  action_qpos: t("Column of the joint commands"),
  action_eef: t("Column of the end-effector commands"),
});

const namesLabels = () => ({
  qpos: t("Names of the joint positions"),
  eef: t("Names of the tool poses"),
  action_qpos: t("Names of the joint commands"),
  action_eef: t("Names of the tool commands"),
});

const actionHints = () => ({
  command: t("Choose this if the robot sends its commands. Every take then needs them."),
  next_state: t("Suits any robot. Any commands are still recorded, and an export can choose them."),
});

type Props = { form: RobotForm; onChange: (form: RobotForm) => void };

export function RobotFields({ form, onChange }: Props) {
  const bind = binder(form, onChange);
  return (
    <>
      <div class="columns">
        <TextField {...bind("robot_type", t("Robot type"))} required maxLength={200} />
        <ChoiceField
          {...bind("action_source", t("Actions come from"))}
          options={optionsOf(actionSources())}
          hint={actionHints()[form.action_source]}
        />
        <NumberField {...bind("fps", t("Rows a second"))} min={1} max={240} />
        <NumberField {...bind("min_episode_frames", t("Fewest rows of an episode"))} min={1} />
      </div>
      <Rows {...bind("arms", t("Add an arm"))} removeLabel={t("Remove this arm")} make={newArm}>
        {(arm) => (
          <>
            <TextField {...arm("name", t("Arm"))} required />
            <NamesField
              {...arm("joints", t("Joints, in order"))}
              required
              placeholder="shoulder_pan, elbow, gripper"
            />
          </>
        )}
      </Rows>
      <Rows
        {...bind("cameras", t("Add a camera"))}
        removeLabel={t("Remove this camera")}
        make={newCamera}
      >
        {(camera, row) => (
          <>
            <TextField {...camera("name", t("Camera"))} required />
            <TextField {...camera("source", t("Device or MJPEG address"))} {...aboutSource(row)} />
            <NumberField {...camera("width", t("Width"))} min={1} />
            <NumberField {...camera("height", t("Height"))} min={1} />
            <NumberField {...camera("fps", t("Frame rate"))} min={1} />
          </>
        )}
      </Rows>
      <small>
        {t("A password or key in an address stays on the backpack, and is never shown again.")}
      </small>
      <Streams form={form} onChange={onChange} />
      <Topics form={form} onChange={onChange} />
    </>
  );
}

function aboutSource({ source, secret }: RobotForm["cameras"][number]) {
  const placeholder = t("Blank: from the bridge");
  if (!secret) return { placeholder };
  const again = t("Type the address in full, with its password or key.");
  if (!secret.kept) return { placeholder: secret.shown, required: true, hint: again };
  const isSame = source.trim() === secret.shown;
  return { placeholder, hint: isSame ? t("Its password or key is kept.") : source && again };
}

function Streams({ form, onChange }: Props) {
  const column = binder(form.columns, (columns) => onChange({ ...form, columns }));
  const names = binder(form.names, (names) => onChange({ ...form, names }));
  const named = ROBOT_STREAMS.filter((stream) => stream in form.names && isRecorded(form, stream));
  return (
    <>
      <div class="columns">
        {ROBOT_STREAMS.map((stream) => (
          <TextField
            key={stream}
            {...column(stream, columnLabels()[stream])}
            required={stream === "qpos"}
            hint={
              isRecorded(form, stream)
                ? undefined
                : t("Left out. If the robot sends it, name a column, such as {column}.", {
                    column: USUAL_COLUMNS[stream],
                  })
            }
          />
        ))}
      </div>
      {named.map((stream) => (
        <NamesField
          key={stream}
          {...names(stream, namesLabels()[stream])}
          value={form.names[stream] ?? ""}
          placeholder={t("Blank: as the arms above have them")}
        />
      ))}
    </>
  );
}

/** What a bridge noted when it created the project. */
function Topics({ form, onChange }: Props) {
  const fields = form.topics.flatMap((each, place) => {
    const name = fedBy(each, form);
    if (name === undefined) return [];
    const kind = each.group === "cameras" ? t("Camera") : streamName(each.group);
    const change = (topics: RobotForm["topics"]) => onChange({ ...form, topics });
    const bind = binder(each, (changed) => change(replacing(form.topics, place, changed)));
    return <TextField key={place} {...bind("topic", `${kind} · ${name}`)} maxLength={200} />;
  });
  if (!fields.length) return null;
  return (
    <>
      <h3>{t("The bridge's topics")}</h3>
      <div class="columns">{fields}</div>
    </>
  );
}

/** It shows what it has understood, since a list can be read in more than one way. */
function NamesField(props: Parameters<typeof TextField>[0]) {
  const names = namesInList(props.value);
  const lines = Math.max(props.value.split("\n").length, Math.ceil(props.value.length / 50));
  return (
    <div class="field">
      <TextField {...props} rows={Math.min(lines, 4)} />
      <ol class="understood" aria-label={t("Understood as")}>
        {names.map((name, place) => (
          <li key={place} class="badge neutral">
            {name}
          </li>
        ))}
      </ol>
    </div>
  );
}

function replacing<T>(items: T[], place: number, item: T): T[] {
  return items.map((other, at) => (at === place ? item : other));
}

type RowsProps<Each> = {
  label: string;
  removeLabel: string;
  value: Each[];
  make: () => Each;
  onChange: (rows: Each[]) => void;
  children: (bind: Bind<Each>, row: Each) => ComponentChildren;
};

function Rows<Each extends Row>({
  label,
  removeLabel,
  value: rows,
  make,
  onChange,
  children,
}: RowsProps<Each>) {
  return (
    <div class="robot-rows">
      {rows.map((row, place) => (
        <div key={row.id} class="robot-row">
          {children(
            binder(row, (changed) => onChange(replacing(rows, place, changed))),
            row,
          )}
          <Button
            kind="quiet"
            icon={X}
            label={removeLabel}
            onClick={() => onChange(rows.filter((other) => other !== row))}
          />
        </div>
      ))}
      <div class="row">
        <Button kind="quiet" icon={Plus} onClick={() => onChange([...rows, make()])}>
          {label}
        </Button>
      </div>
    </div>
  );
}
