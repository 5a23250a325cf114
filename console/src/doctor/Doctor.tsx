import { Stethoscope } from "lucide-preact";
import { useState } from "preact/hooks";
import { api } from "../core/api";
import { said, t } from "../core/language";
import type { PageProps } from "../core/live";
import { gripperNames, isOwn, nameIn, slotName } from "../core/names";
import { plainly } from "../core/plainly";
import type { Schema } from "../core/schema";
import { Lamp, Notice } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { Table } from "../ui/Table";
import "./doctor.css";

/** The gravest first. */
const levels = () =>
  [
    { level: "problem", tone: "bad", name: t("Problem") },
    { level: "warning", tone: "warn", name: t("Warning") },
    { level: "ok", tone: "good", name: t("Good") },
  ] as const;

const subjectNames = (): Record<string, string> => ({
  left_gripper: gripperNames().left,
  right_gripper: gripperNames().right,
  headset: t("Headset"),
  left_tracker: t("Left tracker"),
  right_tracker: t("Right tracker"),
  fisheye: t("Wrist lenses"),
  "tactile recipes": t("Tactile recipes"),
  latency: t("Camera latency"),
  sharpness: t("Sharpness"),
  fleet: t("Fleet"),
  daemon: t("Backpack"),
  permissions: t("Permissions"),
  "camera driver": t("Camera driver"),
  "disk space": t("Disk space"),
  "disk speed": t("Disk speed"),
  encoder: t("Video encoder"),
  voice: t("Voice"),
  take: t("Take"),
});

export function Doctor({ status }: PageProps) {
  const [report, setReport] = useState<Schema<"DoctorReport">>();
  const robot = status.target?.project.settings.robot;
  const subjectName = (subject: string) =>
    (!isOwn(subject, robot) && nameIn(subjectNames(), subject)) || slotName(subject, robot);
  const check = async () => {
    setReport(undefined);
    setReport(await api.post("/doctor"));
  };
  const action = (
    <Button kind="primary" icon={Stethoscope} onClick={check}>
      {t("Check now")}
    </Button>
  );
  return (
    <Card title={t("Doctor")} aside={action}>
      <p class="muted">
        {t("Checks the devices, calibration, disk, video encoder and voice in a few seconds.")}
      </p>
      {report?.findings.every(({ level }) => level === "ok") && (
        <Notice tone="good">{t("Nothing needs mending.")}</Notice>
      )}
      {report && (
        <Table class="findings-table" headings={[t("Part"), t("State"), t("Finding")]}>
          {levels().flatMap(({ level, tone, name }) =>
            report.findings
              .filter((finding) => finding.level === level)
              .map((finding) => (
                <tr key={finding.subject + finding.message}>
                  <th>{subjectName(finding.subject)}</th>
                  <td>
                    <Lamp tone={tone}>{name}</Lamp>
                  </td>
                  <td>{plainly(said(finding), { robot })}</td>
                </tr>
              )),
          )}
        </Table>
      )}
    </Card>
  );
}
