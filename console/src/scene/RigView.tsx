import type { ReadonlySignal } from "@preact/signals";
import { useEffect, useRef, useState } from "preact/hooks";
import { t } from "../core/language";
import type { RigFrame } from "./frame";
import "./scene.css";

/** Fills its parent. It follows `frame` without rendering again; drag to turn, double-tap to reset. */
export function RigView({ frame }: { frame: ReadonlySignal<RigFrame> }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [failed, setFailed] = useState(false);

  useEffect(() => {
    async function open() {
      const { Stage } = await import("./stage");
      if (!canvas.current) return;
      const stage = new Stage(canvas.current);
      const unsubscribe = frame.subscribe((next) => stage.show(next));
      return () => {
        unsubscribe();
        stage.close();
      };
    }
    const opened = open().catch(() => setFailed(true));
    return () => void opened.then((close) => close?.());
  }, [frame]);

  return (
    <div class="rig-view">
      {failed ? (
        <p class="empty">{t("The 3D view could not start in this browser.")}</p>
      ) : (
        <canvas ref={canvas} aria-label={t("3D view of the head and grippers")} />
      )}
    </div>
  );
}
