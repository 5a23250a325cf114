import { bytes } from "../core/format";
import { said } from "../core/language";
import type { Status } from "../core/live";
import { GRIPPER_NAMES, SIDE_NAMES, slotName } from "../core/names";
import type { Schema } from "../core/schema";
import { Explained } from "../problems/Explained";
import { explainDevice } from "../problems/explain";
import { SIDES, type Side } from "../scene/frame";
import type { PageProps } from "../shell/pages";
import { Lamp, Notice } from "../ui/Badge";
import { Card, Facts } from "../ui/Card";
import { CLOCK_METHODS, TRACKING, t } from "./words";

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
      <Cameras feeds={status.feeds} />
      <div class="columns">
        <Trackers trackers={headset.trackers} />
        <Card title={t.backpack}>
          <Facts
            rows={[
              [t.deviceId, status.device_id],
              [t.software, status.version],
              [t.dataFolder, status.host.disk.path],
            ]}
          />
        </Card>
      </div>
    </>
  );
}

function Presence({ online, slow }: { online: boolean; slow?: boolean }) {
  if (!online) return <Lamp tone="bad">{t.offline}</Lamp>;
  return slow ? <Lamp tone="warn">{t.slow}</Lamp> : <Lamp tone="good">{t.online}</Lamp>;
}

function Gripper({ side, gripper }: { side: Side; gripper: Schema<"GripperStatus"> }) {
  return (
    <Card title={GRIPPER_NAMES[side]} aside={<Presence online={gripper.streaming} />}>
      {gripper.problem && (
        <Notice tone="warn">
          <Explained {...explainDevice(gripper.problem)} />
        </Notice>
      )}
      <Facts
        rows={[
          [t.serial, gripper.serial],
          [t.firmware, gripper.firmware],
          [t.sensorRates, `${hertz(gripper.encoder_hz)} · ${hertz(gripper.imu_hz)}`],
          [t.travel, gripper.travel_rad && `${gripper.travel_rad.toFixed(3)} rad`],
          [t.damaged, gripper.damaged_frames],
          [t.port, gripper.port],
        ]}
      />
    </Card>
  );
}

function Headset({ headset }: { headset: Schema<"HeadsetStatus"> }) {
  return (
    <Card title={t.headset} aside={<Presence online={headset.connected} />}>
      {headset.problem && (
        <Notice tone="warn">
          <Explained {...explainDevice(headset.problem)} />
        </Notice>
      )}
      <Facts
        rows={[
          [t.serial, headset.serial],
          [t.app, headset.app_version],
          [t.poseRate, hertz(headset.pose_hz)],
          [t.clockSync, headset.clock_method && CLOCK_METHODS[headset.clock_method]],
          [t.damaged, headset.damaged_messages],
          [t.video, headset.video_codec?.toUpperCase()],
        ]}
      />
    </Card>
  );
}

function Trackers({ trackers }: { trackers: Schema<"TrackerStatus">[] }) {
  return (
    <Card title={t.trackers}>
      {!trackers.length && <p class="muted">{t.noTrackers}</p>}
      <Facts
        rows={trackers.map(({ side, serial, tracking }) => [
          `${side ? SIDE_NAMES[side] : t.noSide} · ${serial}`,
          TRACKING[tracking],
        ])}
      />
    </Card>
  );
}

function Cameras({ feeds }: Pick<Status, "feeds">) {
  const columns = [t.camera, t.state, t.rate, t.serial, t.size, t.data, t.badFrames, t.disconnects];
  return (
    <Card title={t.cameras}>
      <div class="scroll-x">
        <table class="camera-table">
          <thead>
            <tr>
              {columns.map((name) => (
                <th key={name}>{name}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {Object.entries(feeds).map(([slot, camera]) => (
              <tr key={slot} title={camera.source}>
                <th>
                  {slotName(slot)}
                  {camera.problem && (
                    <small>
                      <Explained {...explainDevice(camera.problem)} />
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
          </tbody>
        </table>
      </div>
    </Card>
  );
}
