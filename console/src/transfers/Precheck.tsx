import { ArrowDown } from "lucide-preact";
import { useRef, useState } from "preact/hooks";
import { ArmNotices } from "../arm/ArmNotices";
import { PlacementWords } from "../arm/PlacementWords";
import { episodeCount, episodeName } from "../catalog/names";
import { cutTitle, spanText, UsedBadge } from "../catalog/usage";
import type { Problem } from "../core/api";
import { clock } from "../core/format";
import { t } from "../core/language";
import { nameIn } from "../core/names";
import { type Names, plainly } from "../core/plainly";
import { flagNames, sentences } from "../core/reasons";
import type { Schema } from "../core/schema";
import { Badge, Lamp, Notice, type Tone } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Checkbox, including } from "../ui/Checkbox";
import { Explained, explain, Failure } from "../ui/Explained";
import { Switch } from "../ui/fields";
import { PAGE_ITEMS, Pager } from "../ui/Pager";
import type { Check, Dataset } from "./dataset";
import { LensChoice } from "./LensChoice";
import { OPEN_WIDTH_MM } from "./options";
import { RecipeChoice } from "./RecipeChoice";

/** What the pre-check finds besides flags, by code. */
const findingNames = () => ({
  failed: t("Failed review"),
  discarded: t("Discarded"),
  duplicate: t("A copy of another"),
  failed_subtask: t("A subtask failed"),
  short_subtask: t("A subtask is too short"),
  unnamed_subtask: t("A subtask has no name"),
  suspect: t("Has a flag"),
  nothing_left: t("Nothing usable is left"),
  unused_commands: t("The commands are not exported"),
  unpublished_column: t("A robot stream is left out"),
  reference_lens: t("Undistorted with a typical lens"),
  start_pose: t("Begins outside the start range"),
  under_horizon: t("Too short for the trainer"),
  padded_horizon: t("Samples are padded"),
  other_posture: t("In another posture"),
  below_table: t("Goes below the table"),
  arm_not_checked: t("Not checked against the arm"),
  needs_grippers: t("Needs hand-held grippers"),
});

/** The choices of cameras that the takes cannot meet. */
const cameraConflicts = () => ({
  unknown_camera: t("A camera was not recorded"),
  camera_left_out: t("A camera is both chosen and left out"),
  no_cameras: t("No camera is left"),
});

/** Notices whose sentence has the figures and the advice, and is shown under their name. */
const SPELLED_OUT = [
  "unused_commands",
  "under_horizon",
  "padded_horizon",
  "other_posture",
  "below_table",
];

const PRECHECK_ID = "precheck";

const RECIPE_CODES = ["missing_tactile_recipe", "wrong_tactile_recipe"];

const lacksRecipe = ({ blockers }: Check) =>
  blockers.some(({ code }) => RECIPE_CODES.includes(code));
const lacksLens = ({ blockers }: Check) =>
  blockers.some(({ code }) => code === "missing_lens_calibration");
const trouble = ({ blockers, notices }: Check) => (blockers.length ? 2 : Math.sign(notices.length));
const nameOf = (finding: Problem, names: Names) =>
  nameIn({ ...flagNames(), ...findingNames() }, finding.code) ?? explain(finding, names).text;
const taskOf = ({ file, task_name: name }: Check) =>
  name ? [{ id: file.split("/").at(-2) ?? "", name }] : [];

/** A way out stays in sight once it is taken. The same option, chosen freely, is no way out. */
function useRemedy(needed: boolean, taken: boolean): boolean {
  const wasNeeded = useRef(false);
  wasNeeded.current ||= needed;
  return needed || (taken && wasNeeded.current);
}

type Props = { dataset: Dataset; showTasks?: boolean };

/** What will be taken in, left out or refused, with the ways out. Trouble comes first. */
export function Precheck({ dataset, showTasks }: Props) {
  const { options, change, precheck, included, blocked, conflicts, space } = dataset;
  const [offset, setOffset] = useState(0);
  const checks = [...(precheck.value?.episodes ?? [])].sort((a, b) => trouble(b) - trouble(a));
  const seconds = included.reduce(
    (sum, check) => sum + (check.usage?.used_s ?? check.duration_s),
    0,
  );
  const names = {
    robot: dataset.context?.settings.robot,
    tasks: showTasks ? checks.flatMap(taskOf) : [],
  };
  const arm = space.arm.robot && !precheck.error ? precheck.value?.arm : null;
  const hasMoved = space.usesPlacement && conflicts.some(({ code }) => code === "cannot_append");
  const choseRecipes = options.raw_tactile || Object.keys(options.recipes).length > 0;
  const offersRecipes = useRemedy(blocked.some(lacksRecipe), choseRecipes);
  const offersLenses = useRemedy(
    blocked.some(lacksLens),
    options.raw_wrist || options.reference_lens,
  );
  return (
    <section
      id={PRECHECK_ID}
      class="precheck stack"
      aria-label={t("Pre-check")}
      aria-busy={!precheck.fresh}
    >
      <header class="row spread">
        <h3>{t("Pre-check")}</h3>
        {precheck.fresh ? (
          <Lamp tone={dataset.canStart ? "good" : "bad"}>
            {t("{count} of {all} included", { count: included.length, all: checks.length })} ·{" "}
            {clock(seconds)}
          </Lamp>
        ) : (
          !precheck.error && <Lamp tone="info">{t("Checking…")}</Lamp>
        )}
      </header>
      <Failure problem={precheck.error} names={names}>
        <Button onClick={precheck.reload}>{t("Check again")}</Button>
      </Failure>
      {dataset.mistyped && (
        <Notice tone="bad">
          {t("Under Options, give an open width of {min} to {max} mm, or none.", OPEN_WIDTH_MM)}
        </Notice>
      )}
      {space.unfinished && (
        <Notice tone="bad">{t("Choose the arm above, and correct any field that is red.")}</Notice>
      )}
      {conflicts.map((finding) => (
        <Conflict key={finding.message} finding={finding} names={names} />
      ))}
      {hasMoved && (
        <Button onClick={() => space.setPlaced(false)}>{t("Keep the dataset's placement")}</Button>
      )}
      {arm && <Placed arm={arm} />}
      {offersRecipes && <RecipeChoice options={options} change={change} />}
      {offersLenses && <LensChoice options={options} change={change} />}
      {(options.skip_blocked || blocked.length > 0) && (
        <Switch
          label={t("Leave out the blocked episodes")}
          value={options.skip_blocked}
          onChange={(on) => change({ skip_blocked: on })}
        />
      )}
      <ul>
        {checks.slice(offset, offset + PAGE_ITEMS).map((check) => (
          <Row key={check.file} {...{ check, dataset, showTasks, names }} />
        ))}
      </ul>
      <Pager total={checks.length} offset={offset} onTurn={setOffset} />
    </section>
  );
}

/** The pre-check's verdict, which leads to it where the options have pushed it out of sight. */
export function PrecheckPointer({ dataset }: Props) {
  const [tone, words] = verdictOn(dataset);
  const show = () => document.getElementById(PRECHECK_ID)?.scrollIntoView();
  return (
    <Button kind="quiet" onClick={show}>
      <Lamp tone={tone}>{words}</Lamp>
      <ArrowDown size={16} aria-hidden />
    </Button>
  );
}

function verdictOn({ refused, precheck, included }: Dataset): [Tone, string] {
  if (refused) return ["bad", t("Cannot start: see why")];
  if (!precheck.fresh) return ["info", t("Checking…")];
  const [count, all] = [included.length, precheck.value?.episodes.length ?? 0];
  return [count < all ? "warn" : "good", t("{count} of {all} included", { count, all })];
}

function Placed({ arm }: { arm: Schema<"ShownArm"> }) {
  return (
    <>
      <ArmNotices notices={arm.notices} />
      <details open class="placed">
        <summary>{t("Placement of {arm}", { arm: arm.name })}</summary>
        <PlacementWords {...arm} />
      </details>
    </>
  );
}

function Conflict({ finding, names }: { finding: Problem; names: Names }) {
  const title = nameIn(cameraConflicts(), finding.code);
  return (
    <Notice tone="bad">
      <div>
        {title && <b>{title}</b>}
        <p class="sentence">
          <Explained {...explain(finding, names)} />
        </p>
      </div>
    </Notice>
  );
}

function trimText(trims: Schema<"Cut">[]): string {
  const parts = trims.map(({ span_s: [fromS, toS] }) => {
    const seconds = (toS - fromS).toFixed(1);
    return fromS > 0
      ? t("Its last {seconds} s are trimmed off.", { seconds })
      : t("Its first {seconds} s are trimmed off.", { seconds });
  });
  return sentences(...parts);
}

function Row({
  check,
  dataset: { unticked, setUnticked },
  showTasks,
  names,
}: Props & { check: Check; names: Names }) {
  const { episode_id: id, number, blockers, notices } = check;
  const name = number === null ? plainly(check.file, names) : episodeName(number);
  const leftOut = !check.included && !blockers.length;
  // Of a take that is too short as a whole, its notice says all.
  const tooShort =
    leftOut && check.usage?.cuts.map(({ reason }) => reason).join() === "under_horizon";
  const usage = tooShort ? null : check.usage;
  const trims = usage?.cuts.filter(({ reason }) => reason === "trimmed") ?? [];
  const cuts = usage?.cuts.filter((cut) => !trims.includes(cut)) ?? [];
  const noticed = notices.filter(
    ({ code }) => code !== "cut" && !blockers.some((blocker) => blocker.code === code),
  );
  const spelledOut = noticed.filter(({ code }) => SPELLED_OUT.includes(code));
  const named = blockers.flatMap(({ code }) => nameIn(findingNames(), code) ?? []);
  return (
    <li aria-label={name}>
      <Checkbox
        disabled={!id || leftOut}
        value={!leftOut && !unticked.includes(id ?? "")}
        onChange={(on) => id && setUnticked(including(unticked, id, !on))}
      >
        <span>
          {showTasks && check.task_name && `${check.task_name} · `}
          {name} <small>{clock(check.duration_s)}</small>
        </span>
      </Checkbox>
      <span class="badges">
        {blockers.length > 0 && <Badge tone="bad">{[t("Blocked"), ...named].join(" · ")}</Badge>}
        {leftOut && <Badge>{t("Left out")}</Badge>}
        {usage && cuts.length > 0 && <UsedBadge {...usage} />}
        {usage && trims.length > 0 && <Badge tone="info">{t("Trimmed")}</Badge>}
        {check.included && !noticed.length && !cuts.length && <Badge tone="good">{t("OK")}</Badge>}
        {[...new Set(noticed.map((notice) => nameOf(notice, names)))].map((notice) => (
          <Badge key={notice} tone="warn">
            {notice}
          </Badge>
        ))}
      </span>
      {usage && trims.length > 0 && <p class="finding">{trimText(trims)}</p>}
      {usage && cuts.length > 0 && (
        <details class="finding">
          <summary>
            {t.plural(
              "{count} cut, leaving {episodes}",
              "{count} cuts, leaving {episodes}",
              cuts.length,
              { episodes: episodeCount(usage.stretches_s.length) },
            )}
          </summary>
          {cuts.map((cut) => (
            <p key={cut}>
              {spanText(cut.span_s)} · {cutTitle(cut, names.robot)}
            </p>
          ))}
        </details>
      )}
      {blockers.map((finding) => (
        <p key={finding.message} class="finding sentence">
          <Explained {...explain(finding, names)} />
        </p>
      ))}
      {spelledOut.map((finding) => (
        <p key={finding.message} class="finding sentence">
          {explain(finding, names).text}
        </p>
      ))}
    </li>
  );
}
