import { useEffect, useRef } from "preact/hooks";
import { api } from "../core/api";
import { useResource } from "../core/resource";
import type { Schema } from "../core/schema";
import { Card } from "../ui/Card";
import { Loaded } from "../ui/Loaded";
import { animationOf } from "./pattern";
import { BUTTON_TABLE, LIGHTS, t } from "./words";

export function Guide() {
  const guide = useResource(() => api.get<Schema<"Guide">>("/guide"), []);
  const columns = [t.standby, t.recording, t.confirming];
  return (
    <>
      <Card title={t.buttons}>
        <table class="gestures">
          <thead>
            <tr>
              {[t.gesture, ...columns].map((name) => (
                <th key={name}>{name}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {Object.values(BUTTON_TABLE).map(([gesture, ...effects]) => (
              <tr key={gesture}>
                <th>{gesture}</th>
                {columns.map((name, index) => (
                  <td key={name}>{effects[index]}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </Card>
      <Card title={t.leds}>
        <div class="columns">
          <Loaded resource={guide}>
            {({ lights }) =>
              Object.entries(lights).map(([name, steps]) => (
                <Light key={name} name={name} steps={steps} />
              ))
            }
          </Loaded>
        </div>
      </Card>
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
  const [meaning, look] = LIGHTS[name] ?? [name];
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
