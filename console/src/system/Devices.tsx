import { HeadsetCable } from "../calibration/HeadsetCable";
import { bytes } from "../core/format";
import { said, t } from "../core/language";
import type { PageProps, Status } from "../core/live";
import { gripperNames, type Robot, sideNames, slotName } from "../core/names";
import type { Schema } from "../core/schema";
import { SIDES, type Side } from "../scene/frame";
import { Lamp, Notice } from "../ui/Badge";
import { Card, Facts } from "../ui/Card";
import { Explained, explainDevice } from "../ui/Explained";
import { Table } from "../ui/Table";

const clockMethods = () => ({
  echo: t("By round trips"),
  arrival: t("By arrival times"),
});

const trackingNames = () => ({
  still: t("Still"),
  tracked: t("Tracked"),
  out_of_view: t("Out of view"),
  unreliable: t("Unreliable"),
  unknown: t("Reporting"),
  inferred_lost: t("Seems lost"),
});

const hertz = (rate: number) => `${rate.toFixed(0)} Hz`;

export function Devices({ status }: PageProps) {
  const { grippers, headset } = status.devices;
  return (
    <>
      {status.warnings.map((warning) => (
        <Notice key={warning.message} tone="warn">
          {said(warning)}
        </Notice>
      ))}
      <div class="columns">
        {SIDES.map(
          (side) => grippers[side] && <Gripper key={side} side={side} gripper={grippers[side]} />,
        )}
        <Headset headset={headset} />
      </div>
      <Cameras feeds={status.feeds} robot={status.target?.project.settings.robot} />
      <div class="columns">
        <Trackers trackers={headset.trackers} />
        <Card title={t("Backpack")}>
          <Facts
            rows={[
              [t("Device ID"), status.device_id],
              [t("Software"), status.version],
              [t("Data folder"), status.host.disk.path],
            ]}
          />
        </Card>
      </div>
    </>
  );
}

function Presence({ online, slow }: { online: boolean; slow?: boolean }) {
  if (!online) return <Lamp tone="bad">{t("Offline")}</Lamp>;
  return slow ? <Lamp tone="warn">{t("Slow")}</Lamp> : <Lamp tone="good">{t("Online")}</Lamp>;
}

function DeviceProblem({ device }: { device: { problem: string } }) {
  if (!device.problem) return null;
  return (
    <Notice tone="warn">
      <Explained {...explainDevice(device)} />
    </Notice>
  );
}

function Gripper({ side, gripper }: { side: Side; gripper: Schema<"GripperStatus"> }) {
  return (
    <Card title={gripperNames()[side]} aside={<Presence online={gripper.streaming} />}>
      <DeviceProblem device={gripper} />
      <Facts
        rows={[
          [t("Serial number"), gripper.serial],
          [t("Firmware"), gripper.firmware],
          [t("Encoder · IMU"), `${hertz(gripper.encoder_hz)} · ${hertz(gripper.imu_hz)}`],
          [t("Stored travel"), gripper.travel_rad && `${gripper.travel_rad.toFixed(3)} rad`],
          [t("Damaged messages"), gripper.damaged_frames],
          [t("Port"), gripper.port],
        ]}
      />
    </Card>
  );
}

function Headset({ headset }: { headset: Schema<"HeadsetStatus"> }) {
  return (
    <Card title={t("Headset")} aside={<Presence online={headset.connected} />}>
      <DeviceProblem device={headset} />
      {!headset.connected && headset.cable_present === false && <HeadsetCable />}
      <Facts
        rows={[
          [t("Serial number"), headset.serial],
          [t("App version"), headset.app_version],
          [t("Poses"), hertz(headset.pose_hz)],
          [t("Clock"), headset.clock_method && clockMethods()[headset.clock_method]],
          [t("Damaged messages"), headset.damaged_messages],
          [t("Video"), headset.video_codec?.toUpperCase()],
        ]}
      />
    </Card>
  );
}

function Trackers({ trackers }: { trackers: Schema<"TrackerStatus">[] }) {
  return (
    <Card title={t("Trackers")}>
      {!trackers.length && <p class="muted">{t("The headset reports none.")}</p>}
      <Facts
        rows={trackers.map(({ side, serial, tracking }) => [
          `${side ? sideNames()[side] : t("No side")} · ${serial}`,
          trackingNames()[tracking],
        ])}
      />
    </Card>
  );
}

function Cameras({ feeds, robot }: Pick<Status, "feeds"> & { robot: Robot }) {
  const columns = [
    t("Camera"),
    t("State"),
    t("Rate"),
    t("Serial number"),
    t.inContext("of a picture", "Size"),
    t("Data"),
    t("Bad frames"),
    t("Disconnects"),
  ];
  return (
    <Card title={t("Cameras")}>
      <Table class="camera-table" headings={columns}>
        {Object.entries(feeds).map(([slot, camera]) => (
          <tr key={slot}>
            <th>
              {slotName(slot, robot)}
              {camera.source !== "headset" && <small class="source">{camera.source}</small>}
              {camera.problem && (
                <small>
                  <Explained {...explainDevice(camera)} />
                </small>
              )}
            </th>
            <td>
              <Presence online={camera.online} slow={camera.slow} />
            </td>
            <td>{camera.fps.toFixed(1)} fps</td>
            <td>{camera.serial || "–"}</td>
            <td>{camera.size?.join(" × ") ?? "–"}</td>
            <td>{bytes(camera.bytes_per_s)}/s</td>
            <td>{camera.bad_frames}</td>
            <td>{camera.disconnects}</td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}
