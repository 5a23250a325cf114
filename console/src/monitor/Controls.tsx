import { Bookmark, Circle, Square, X } from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { clock } from "../core/format";
import { said, t } from "../core/language";
import { betweenTakes, connected, type Status } from "../core/live";
import { captureModes, stateNames } from "../core/names";
import type { Schema } from "../core/schema";
import { Badge, Lamp, type Tone } from "../ui/Badge";
import { Button } from "../ui/Button";
import { useGuard } from "../ui/useGuard";
import { CutTake } from "./CutTake";
import { canStart, commandsFor } from "./commands";
import { hasRecovered, obstacles } from "./obstacles";
import { useShortcut } from "./shortcut";
import { TargetArm } from "./TargetArm";
import "./controls.css";

const STATE_TONES: Record<keyof ReturnType<typeof stateNames>, Tone> = {
  standby: "good",
  starting: "info",
  recording: "bad",
  saving: "info",
  confirm_delete: "warn",
  cooldown: "neutral",
};

const TYPE_SIZES_PX = [18, 16, 14, 13, 12];
const SMALL_TYPE_PX = 14; // smaller only where the instruction would be cut off
const COMFORTABLE_HEIGHT_PX = 112; // about that of the buttons beside it

type Props = { status: Status };

/** Always in view. It grows upwards, so a finger on its way to a button never lands on another. */
export function Controls({ status }: Props) {
  const { target, recording } = status;
  const state = status.state === "saving_then_start" ? "saving" : status.state;
  const isRecording = state === "recording";
  const { start, stop, cancel, mark } = commandsFor(status);
  const startOrStop = isRecording ? stop : start;
  const guard = useGuard([isRecording, betweenTakes.value, recording?.episode_id].join());
  // A pedal gives no sign that the button is grey, so the gates say why they refuse.
  useShortcut((event) => (isRecording || betweenTakes.value) && guard.run(event, startOrStop));
  return (
    <section class="card controls" aria-label={t("Recording controls")}>
      <header>
        <h2>
          {connected.value ? (
            <Lamp tone={STATE_TONES[state]}>
              {stateNames()[state]} {isRecording && recording && clock(recording.elapsed_s)}
            </Lamp>
          ) : (
            <Lamp>{t("No connection")}</Lamp>
          )}
        </h2>
        {connected.value && recording && <Counters recording={recording} />}
        {target && <Badge tone="info">{captureModes()[target.project.capture_mode]}</Badge>}
      </header>
      {connected.value && <Reasons status={status} />}
      <div class="doing">
        {target && <Instruction text={target.task.instruction} />}
        <div class="record">
          <Button icon={X} disabled={!isRecording} about={recording?.episode_id} onClick={cancel}>
            {t.inContext("a take", "Cancel")}
          </Button>
          <Button icon={Bookmark} disabled={!isRecording} onClick={mark}>
            {t("Mark")}
          </Button>
          <Button
            kind={isRecording ? "danger" : "primary"}
            icon={isRecording ? Square : Circle}
            disabled={!isRecording && !canStart(status)}
            guard={guard}
            onClick={startOrStop}
          >
            {isRecording ? t("Stop recording") : t("Start recording")}
          </Button>
        </div>
      </div>
    </section>
  );
}

/** In the largest type with which all of it fits. One that fits in none scrolls in its own box. */
function Instruction({ text }: { text: string }) {
  const box = useRef<HTMLQuoteElement>(null);
  useLayoutEffect(() => {
    function fit() {
      const quote = box.current;
      if (!quote) return;
      for (const sizePx of TYPE_SIZES_PX) {
        quote.style.fontSize = `${sizePx}px`;
        const isShort = quote.scrollHeight <= COMFORTABLE_HEIGHT_PX;
        const isWhole = quote.scrollHeight <= quote.clientHeight;
        if (isWhole && (isShort || sizePx <= SMALL_TYPE_PX)) return;
      }
    }
    fit();
    addEventListener("resize", fit);
    return () => removeEventListener("resize", fit);
  }); // after every change, as a reason that appears takes some of its room
  return <blockquote ref={box}>{text}</blockquote>;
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
      {incident && !incident.dismissed && (
        <CutTake incident={incident} canGoOn={hasRecovered(status)} />
      )}
      {[...obstacles(status), ...warnings].map((reason) => (
        <li key={reason.message} class="warn">
          {"id" in reason && prefixes[reason.id] && <b>{prefixes[reason.id]} ·</b>} {said(reason)}
        </li>
      ))}
      <TargetArm {...status} />
    </ul>
  );
}
