import { useState } from "preact/hooks";
import { api, apiUrl } from "../core/api";
import { t } from "../core/language";
import { nameIn } from "../core/names";
import { sentences } from "../core/reasons";
import { useResource } from "../core/resource";
import { href } from "../core/router";
import type { Schema } from "../core/schema";
import { Copyable } from "../ui/Copyable";
import { ChoiceField, optionsOf } from "../ui/fields";
import "./robot.css";

const TRANSPORTS = { ros2: "ROS 2", ros1: "ROS 1", zmq: "ZeroMQ" };

export const transportName = (transport: string) => nameIn(TRANSPORTS, transport) ?? transport;

type Props = { robot?: Schema<"RobotSchema-Output">; create?: boolean };

/** What to run beside the robot, to feed its project or to `create` one. */
export function BridgeCommand({ robot, create }: Props) {
  const [transport, setTransport] = useState(robot?.topics?.transport ?? "ros2");
  const access = useResource(() => api.get<Schema<"PairedDevices">>("/paired", { limit: 0 }), []);
  const needsToken = access.value?.required;
  const command = [
    needsToken && "UMI_TOKEN=TOKEN", // as an argument, it would show in the list of processes
    `umi bridge ${transport}`,
    transport === "zmq" && "--endpoint tcp://127.0.0.1:5555",
    `--url ${location.origin}`,
    create && "--create NAME",
  ];
  const choice = (
    <ChoiceField
      label={t("The robot speaks")}
      options={optionsOf(TRANSPORTS)}
      value={transport}
      onChange={setTransport}
    />
  );
  return (
    <div class="bridge-command stack">
      <Copyable heading={choice} text={command.filter(Boolean).join(" ")} />
      <small>
        {sentences(
          t("Run this on the robot's computer."),
          create
            ? t("It listens to the robot, and creates and selects the project.")
            : t("It feeds the selected project."),
          t("Without umi there, type “python3 umi-bridge.pyz” for “umi bridge”."),
        )}{" "}
        <a href={apiUrl("/robot/bridge.pyz")} download="umi-bridge.pyz">
          {t("Download umi-bridge.pyz")}
        </a>
        {needsToken && (
          <>
            {" · "}
            <a href={href("system", "paired")}>{t("New token for a script")}</a>
          </>
        )}
      </small>
    </div>
  );
}
