import { Bookmark, Circle, RotateCcw, Square, X } from "lucide-preact";
import { clock } from "../core/format";
import { said, t } from "../core/language";
import { betweenTakes, type Status } from "../core/live";
import { captureModes, stateNames } from "../core/names";
import type { Schema } from "../core/schema";
import { Badge, Lamp, type Tone } from "../ui/Badge";
import { Button } from "../ui/Button";
import { useGuard } from "../ui/useGuard";
import { blockers, commandsFor } from "./commands";
import { useShortcut } from "./shortcut";
import { TargetPicker } from "./TargetPicker";

const STATE_TONES: Record<keyof ReturnType<typeof stateNames>, Tone> = {
  standby: "good",
  starting: "info",
  recording: "bad",
  saving: "info",
  confirm_delete: "warn",
  cooldown: "neutral",
};

type Props = { status: Status };

export function Controls({ status }: Props) {
  const { target, recording } = status;
  const state = status.state === "saving_then_start" ? "saving" : status.state;
  const isRecording = state === "recording";
  const canStart = betweenTakes.value && !blockers(status).length;
  const { start, stop, redo, cancel, mark } = commandsFor(status);
  const startOrStop = isRecording ? stop : start;
  const guard = useGuard([isRecording, betweenTakes.value, recording?.episode_id].join());
  // A pedal gives no sign that the button is grey, so the gates say why they refuse.
  useShortcut((event) => (isRecording || betweenTakes.value) && guard.run(event, startOrStop));
  return (
    <section class="card controls" aria-label={t("Recording controls")}>
      <header>
        <h2>
          <Lamp tone={STATE_TONES[state]}>
            {stateNames()[state]} {isRecording && recording && clock(recording.elapsed_s)}
          </Lamp>
        </h2>
        {recording && <Counters recording={recording} />}
        {target && <Badge tone="info">{captureModes()[target.project.capture_mode]}</Badge>}
      </header>
      <Reasons status={status} />
      <TargetPicker target={target} />
      <div class="record">
        <Button
          kind={isRecording ? "danger" : "primary"}
          icon={isRecording ? Square : Circle}
          disabled={!isRecording && !canStart}
          guard={guard}
          onClick={startOrStop}
        >
          {isRecording ? t("Stop recording") : t("Start recording")}
        </Button>
      </div>
      {/* Each keeps its place, so that a finger on its way never lands on another. */}
      <div class="more">
        <Button
          icon={RotateCcw}
          disabled={!canStart || !target?.last_episode}
          about={target?.last_episode?.id}
          onClick={redo}
        >
          {t("Delete last episode and record again")}
        </Button>
        <Button icon={X} disabled={!isRecording} about={recording?.episode_id} onClick={cancel}>
          {t.inContext("a take", "Cancel")}
        </Button>
        <Button icon={Bookmark} disabled={!isRecording} onClick={mark}>
          {t("Mark")}
        </Button>
      </div>
    </section>
  );
}

/** Each shows only once it has something to count. */
function Counters({ recording }: { recording: Schema<"Recording"> }) {
  const { bad_frames, disconnects, lost, out_of_view_s, out_of_view_count: times } = recording;
  const repeats = times > 1 ? ` ×${times}` : "";
  const counters = [
    bad_frames > 0 && `${t("Bad frames")} ${bad_frames}`,
    disconnects > 0 && `${t("Disconnects")} ${disconnects}`,
    lost > 0 && `${t("Lost samples")} ${lost}`,
    times > 0 && `${t("Tracker out of view")} ${out_of_view_s.toFixed(1)} s${repeats}`,
  ];
  return (
    <span class="counters row">
      {counters.map(
        (text, index) =>
          text && (
            <Badge key={index} tone="bad">
              {text}
            </Badge>
          ),
      )}
    </span>
  );
}

/** Why the button is grey, and whatever else stands between the operator and a good take. */
function Reasons({ status }: Props) {
  const { incident, auto_stop, to_delete, warnings } = status;
  const prefixes: Record<string, string> = {
    headset: t("Headset not ready"),
    trackers: t("Tracker not ready"),
  };
  const blocking = betweenTakes.value ? blockers(status) : [];
  return (
    <ul class="reasons">
      {to_delete && (
        <li class="warn">
          {t("Double-click the left gripper again to delete episode {number}.", {
            number: to_delete.number,
          })}
        </li>
      )}
      {auto_stop && <li class="warn">{said(auto_stop)}</li>}
      {incident && (
        <li class={incident.recovered ? "neutral" : "bad"}>
          <b>{t("Recording interrupted")} ·</b> {said(incident)}{" "}
          {incident.recovered && t("Recovered. You can start a new take.")}
        </li>
      )}
      {[...blocking, ...warnings].map((reason) => (
        <li key={reason.message} class="warn">
          {"id" in reason && prefixes[reason.id] && <b>{prefixes[reason.id]} ·</b>} {said(reason)}
        </li>
      ))}
    </ul>
  );
}
