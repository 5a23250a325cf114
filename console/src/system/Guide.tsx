import { useEffect, useRef } from "preact/hooks";
import { t } from "../core/language";
import { guide } from "../core/live";
import type { Schema } from "../core/schema";
import { Card } from "../ui/Card";
import { Table } from "../ui/Table";
import { animationOf } from "./pattern";
import { Tones } from "./Voice";

/** A gesture, then what it does in standby, while recording, and while confirming a delete. */
const buttonTable = () => ({
  rightHold: [t("Hold right"), t.inContext("a take", "Start"), "–", t("Keep it, and start")],
  leftHold: [t("Hold left"), "–", t("Stop and save"), t("Cancel")],
  leftDouble: [t("Double-click left"), t("Ask to delete the last episode"), "–", t("Delete")],
  rightClick: [t("Click right"), "–", t("Mark a subtask"), "–"],
  rightDouble: [t("Double-click right"), t("Speak a pairing code, or the way in"), "–", "–"],
});

/** What each of the daemon's LED patterns means, and how it looks. */
const lightMeanings = (): Record<string, string[]> => ({
  standby: [t("Standby"), t("Steady green")],
  recording: [t("Recording"), t("Breathing green")],
  saved: [t("Saved"), t("White, once")],
  suspect: [t("Saved, but suspect"), t("Three slow yellow pulses")],
  start_refused: [t("Start refused"), t("Yellow for 2 s")],
  action_refused: [t("Action refused"), t("Three quick yellow flashes")],
  failed: [t("The recording failed"), t("Yellow until the rig recovers")],
  confirm_delete: [t("Delete awaits confirmation"), t("Blinking purple, for 5 s")],
  cooldown: [t("Deleted"), t("Purple for 3 s")],
  system_fault: [t("System fault"), t("Steady red: a gripper is gone")],
});

export function Guide() {
  const columns = [t("Standby"), t("Recording"), t("Confirming a delete")];
  return (
    <>
      <Card title={t("Gripper buttons")}>
        <Table class="gestures" headings={[t("Gesture"), ...columns]}>
          {Object.values(buttonTable()).map(([gesture, ...effects]) => (
            <tr key={gesture}>
              <th>{gesture}</th>
              {columns.map((name, index) => (
                <td key={name}>{effects[index]}</td>
              ))}
            </tr>
          ))}
        </Table>
      </Card>
      <Card title={t("LEDs")}>
        <div class="columns">
          {Object.entries(guide.value?.lights ?? {}).map(([name, steps]) => (
            <Light key={name} name={name} steps={steps} />
          ))}
        </div>
      </Card>
      <Tones />
    </>
  );
}

function Light({ name, steps }: { name: string; steps: Schema<"LightStep">[] }) {
  const led = useRef<HTMLElement>(null);
  useEffect(() => {
    const { keyframes, duration } = animationOf(steps);
    const animation = led.current?.animate(keyframes, { duration, iterations: Infinity });
    return () => animation?.cancel();
  }, [steps]);
  const [meaning, look] = lightMeanings()[name] ?? [name];
  return (
    <div class="light">
      <i ref={led} />
      <p>
        {meaning}
        <small>{look}</small>
      </p>
    </div>
  );
}
