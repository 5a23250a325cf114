import { Hand } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { HeadsetCable } from "../calibration/HeadsetCable";
import { t } from "../core/language";
import { motion, type PageProps, type Status } from "../core/live";
import { gripperNames, slotName, streamName } from "../core/names";
import { Feed } from "../preview/Feed";
import { SIDES, type Side } from "../scene/frame";
import { Lamp, Notice } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Card, Facts } from "../ui/Card";
import { Explained, explainDevice } from "../ui/Explained";
import { type Angles, squeezed } from "./squeeze";

export function DevicesStep({ status }: PageProps) {
  return (
    <>
      <SideCheck />
      <div class="columns">
        {SIDES.map((side) => (
          <Gripper key={side} side={side} status={status} />
        ))}
        <Headset headset={status.devices.headset} />
      </div>
    </>
  );
}

function Found({ found }: { found?: boolean }) {
  return <Lamp tone={found ? "good" : "bad"}>{found ? t("Found") : t("Not found")}</Lamp>;
}

function Gripper({ side, status }: { side: Side; status: Status }) {
  const gripper = status.devices.grippers[side];
  const cameras = Object.entries(status.feeds).filter(([slot]) => slot.startsWith(side));
  return (
    <Card title={gripperNames()[side]} aside={<Found found={gripper?.streaming} />}>
      {gripper?.problem && (
        <Notice tone="warn">
          <Explained {...explainDevice(gripper)} />
        </Notice>
      )}
      <Feed slot={`${side}_wrist`} />
      <Facts
        rows={cameras.map(([slot, { online }]) => [
          slotName(slot),
          <Found key={slot} found={online} />,
        ])}
      />
    </Card>
  );
}

function Headset({ headset }: Pick<Status["devices"], "headset">) {
  const hasTracker = (side: Side) => headset.trackers.some((tracker) => tracker.side === side);
  const hasNoSide = headset.trackers.some((tracker) => !tracker.side);
  return (
    <Card title={t("Headset")} aside={<Found found={headset.connected} />}>
      {!headset.connected && <HeadsetCable />}
      {headset.connected && (
        <Facts
          rows={SIDES.map((side) => [
            streamName(`${side}_tracker`),
            <Found key={side} found={hasTracker(side)} />,
          ])}
        />
      )}
      {hasNoSide && (
        <Notice tone="warn">{t("A tracker has no side yet. The next step gives it one.")}</Notice>
      )}
    </Card>
  );
}

function anglesNow(): Angles {
  const hands = motion.peek()?.hands;
  return { left: hands?.left?.angle_rad, right: hands?.right?.angle_rad };
}

/** A gripper's side is fixed by its serial, so it is the hands that must agree with it. */
function SideCheck() {
  const [first, setFirst] = useState<Angles>();
  const [moved, setMoved] = useState<Side[]>([]);
  useEffect(() => {
    if (!first) return;
    return motion.subscribe(() => {
      const sides = squeezed(first, anglesNow());
      if (!sides.length) return;
      setMoved(sides);
      setFirst(undefined);
    });
  }, [first]);

  const check = (
    <Button icon={Hand} onClick={() => setFirst(anglesNow())}>
      {t("Check the sides")}
    </Button>
  );
  if (first) {
    return (
      <Notice>
        {t("Now open and close only the gripper in your left hand.")}
        <Button onClick={() => setFirst(undefined)}>{t("Cancel")}</Button>
      </Notice>
    );
  }
  const outcomes = {
    "": ["info", t("Plug in both grippers, and take one in each hand.")],
    left: ["good", t("That was the left gripper. The sides are correct.")],
    right: ["warn", t("That was the right gripper. Swap the two in your hands, and check again.")],
    "left,right": ["warn", t("Both grippers moved. Keep the right one still, and check again.")],
  } as const;
  const [tone, text] = outcomes[moved.join() as keyof typeof outcomes];
  return (
    <Notice tone={tone}>
      {text}
      {check}
    </Notice>
  );
}
