import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { type Problem, problemOf } from "../core/api";
import { t } from "../core/language";
import type { Schema } from "../core/schema";
import { SIDES } from "../scene/frame";
import { Badge } from "../ui/Badge";
import { Failure } from "../ui/Explained";
import { FileButton } from "../ui/FileButton";
import { ChoiceField, optionsOf, Switch, TextField } from "../ui/fields";
import {
  ANGLES,
  type ArmForm,
  type Axis,
  isGiven,
  NO_ARM,
  POSITION,
  type Posed,
  readForm,
  same,
  type TextKey,
  URDF,
  usualAngles,
  withBases,
} from "./form";
import { readUrdf } from "./urdf";
import "./arm.css";

const mountings = () => ({ upright: t("Upright"), hanging: t("Hanging") });

const toolAxes = () => ({
  x: t("X (mm)"),
  y: t("Y (mm)"),
  z: t("Z (mm)"),
  roll: t("Roll (°)"),
  pitch: t("Pitch (°)"),
  yaw: t("Yaw (°)"),
});

const baseAxes = () => ({
  ...toolAxes(),
  x: t("In front (cm)"),
  y: t("To the left (cm)"),
  z: t("Up (cm)"),
  yaw: t("Heading (°)"),
});

const baseNames = () => ({ left: t("Left arm's base"), right: t("Right arm's base") });

type Props = {
  form: ArmForm;
  onChange: (form: ArmForm) => void;
  /** From which bases that are given by hand begin. */
  placement?: Schema<"Placement"> | null;
};

/** Ties text fields to the form, each with what is wrong with it. */
function binderOf({ form, onChange }: Props) {
  const { advice } = readForm(form);
  return (key: TextKey, label: string) => ({
    label,
    maxLength: 200,
    value: form.texts[key] ?? "",
    advice: advice[key],
    onChange: (text: string) => onChange({ ...form, texts: { ...form.texts, [key]: text } }),
  });
}

/** All that is said of an arm once it is chosen. Children are what the daemon says to that. */
export function ArmFields({ children, ...props }: Props & { children?: ComponentChildren }) {
  const { form, onChange } = props;
  const bind = binderOf(props);
  const { robot, tip, ...more } = readForm(form).options;
  const changed = Object.entries(more).filter(
    ([key, value]) => !same(value, NO_ARM[key as keyof typeof more]),
  ).length;
  return (
    <>
      {form.arm === URDF && <UrdfChoice {...props} />}
      {form.arm === URDF && form.urdf && (
        <div class="columns">
          <TextField
            {...bind("tip", t("Tip link"))}
            hint={t("The link that carries the gripper. Leave it blank for the flange.")}
          />
          <TextField
            {...bind("second_tip", t("Second tip link"))}
            hint={t("Only with two arms in the file: the right one's, after the left one's.")}
          />
        </div>
      )}
      {children}
      <details>
        <summary>
          {t("More about the arm")}{" "}
          {changed > 0 && <Badge tone="info">{t("{count} changed", { count: changed })}</Badge>}
        </summary>
        <div class="stack">
          <PoseFields {...props} posed="tool" legend={t("Tool")} labels={toolAxes()}>
            {t(
              "The closed fingertips in the tip's frame. Leave it blank for the vendor's gripper on its adapter. The angles are optional.",
            )}
          </PoseFields>
          <div class="columns">
            <TextField
              {...bind("tool_turn_deg", t("Turn on the flange (°)"))}
              placeholder={String(NO_ARM.tool_turn_deg)}
            />
            <TextField
              {...bind("joint_speeds", t("Joint speeds (rad/s or m/s)"))}
              placeholder={t("The arm's own")}
              hint={t("One for all joints, or one for each with spaces between them.")}
            />
            <TextField
              {...bind("max_opening_mm", t("Widest opening (mm)"))}
              placeholder={t("As the hand-held gripper's")}
            />
            <TextField
              {...bind("tool_radius_mm", t("Radius of the gripper's body (mm)"))}
              placeholder={String(NO_ARM.tool_radius_mm)}
              hint={t("To tell when the two collide. With 0, that is not checked.")}
            />
          </div>
          <ChoiceField
            label={t("Mounting")}
            options={optionsOf(mountings())}
            value={form.mounting}
            onChange={(mounting) => onChange({ ...form, mounting })}
          />
          <BaseFields {...props} />
        </div>
      </details>
    </>
  );
}

function UrdfChoice({ form, onChange }: Props) {
  const [problem, setProblem] = useState<Problem>();

  async function read(file: File) {
    try {
      onChange({ ...form, urdf: { name: file.name, text: await readUrdf(file) } });
      setProblem(undefined);
    } catch (error) {
      onChange({ ...form, urdf: null }); // or the file before would pass for this one
      setProblem(problemOf(error));
    }
  }

  return (
    <>
      <div class="row urdf-choice">
        <FileButton onChoose={read}>{t("Choose a URDF file")}</FileButton>
        {form.urdf ? <b>{form.urdf.name}</b> : <small>{t("No meshes are needed.")}</small>}
      </div>
      <Failure problem={problem} />
    </>
  );
}

function BaseFields(props: Props) {
  const { form, onChange } = props;
  const [opened, setOpened] = useState(false);
  const byHand = opened || SIDES.some((side) => isGiven(form, side));
  const [roll, pitch, yaw] = usualAngles(form.mounting);
  const edit = (edited: ArmForm) => {
    setOpened(true); // it stays while its last value is replaced
    onChange(edited);
  };

  function toggle(on: boolean) {
    setOpened(on);
    onChange(withBases(form, on ? props.placement : null));
  }

  return (
    <>
      <Switch
        label={t("Give the base by hand")}
        hint={
          byHand
            ? t(
                "From the operator's head at the start of a take, so down and right are negative. A positive heading turns the base to the left. A base that you leave blank is searched for.",
              )
            : t("For an arm that is bolted down already.")
        }
        value={byHand}
        onChange={toggle}
      />
      {byHand &&
        SIDES.map((side) => (
          <PoseFields
            key={side}
            form={form}
            onChange={edit}
            posed={side}
            legend={baseNames()[side]}
            labels={baseAxes()}
            usual={{ roll, pitch, yaw }}
          />
        ))}
    </>
  );
}

type PoseProps = Props & {
  posed: Posed;
  legend: string;
  labels: Record<Axis, string>;
  usual?: Partial<Record<Axis, number>>;
  children?: string;
};

function PoseFields({ posed, legend, labels, usual, children, ...props }: PoseProps) {
  const bind = binderOf(props);
  return (
    <fieldset class="field pose-fields">
      <legend>{legend}</legend>
      <div>
        {[...POSITION, ...ANGLES].map((axis) => (
          <TextField
            key={axis}
            {...bind(`${posed}.${axis}`, labels[axis])}
            placeholder={usual?.[axis]?.toString()}
          />
        ))}
      </div>
      {children && <small>{children}</small>}
    </fieldset>
  );
}
