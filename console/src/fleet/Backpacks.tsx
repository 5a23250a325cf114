import { language } from "../core/language";
import { GATE_NAMES, STATE_NAMES } from "../monitor/words";
import { Badge, Lamp } from "../ui/Badge";
import { Card } from "../ui/Card";
import type { Backpack } from "./overview";
import { t } from "./words";

const FILLING_PERCENT = 70;

/** Those that are online with a fault come first, and those that are offline last. */
export function Backpacks({ backpacks }: { backpacks: Backpack[] }) {
  const rank = ({ online, faults }: Backpack) => (online ? Number(!faults.length) : 2);
  const headings = [t.backpack, t.state, t.faults, t.disk, t.operator, t.task, t.version];
  return (
    <Card title={t.backpacks}>
      {backpacks.length ? (
        <div class="scroll-x">
          <table>
            <thead>
              <tr>
                {headings.map((heading) => (
                  <th key={heading}>{heading}</th>
                ))}
              </tr>
            </thead>
            <tbody>
              {[...backpacks]
                .sort((a, b) => rank(a) - rank(b))
                .map((backpack) => (
                  <Row key={backpack.id} {...backpack} />
                ))}
            </tbody>
          </table>
        </div>
      ) : (
        <p class="empty">{t.noBackpacks}</p>
      )}
    </Card>
  );
}

function Row(backpack: Backpack) {
  const { online, disk_percent: disk, waiting_events: waiting } = backpack;
  return (
    <tr class={online ? "" : "muted"}>
      <th>{backpack.id}</th>
      <td>
        <State {...backpack} /> {waiting > 0 && <Badge tone="info">{t.catchingUp(waiting)}</Badge>}
      </td>
      <td>
        <div class="row">
          {backpack.faults.map((code) => (
            <Badge key={code} tone={online ? "bad" : "neutral"}>
              {faultName(code)}
            </Badge>
          ))}
        </div>
      </td>
      <td>
        {disk != null && <Badge tone={disk >= FILLING_PERCENT ? "warn" : "neutral"}>{disk}%</Badge>}
      </td>
      <td>{backpack.operator}</td>
      <td>{backpack.task}</td>
      <td>{backpack.version}</td>
    </tr>
  );
}

function State({ online, state, silent_s }: Backpack) {
  if (online) {
    const name = nameIn(STATE_NAMES, state) ?? state;
    return <Lamp tone={state === "recording" ? "info" : "good"}>{name}</Lamp>;
  }
  const heard = new Date(Date.now() - 1000 * silent_s);
  const style = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" } as const;
  return <Lamp>{t.offlineSince(heard.toLocaleString(language.value, style))}</Lamp>;
}

/** Any code that is not a gate's or a warning's is the reason why a take was cut short. */
function faultName(code: string): string {
  const names = { ...GATE_NAMES, low_frame_rate: t.slowCamera };
  return nameIn(names, code) ?? `${t.interrupted}: ${code}`;
}

function nameIn(names: Record<string, string>, code: string): string | undefined {
  return Object.hasOwn(names, code) ? names[code] : undefined;
}
